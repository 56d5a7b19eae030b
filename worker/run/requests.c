#include "run/requests.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/intake.h"
#include "run/submit.h"
#include "shm/slots.h"
#include "store/poll.h"
#include "store/read.h"
#include "task/permit.h"

/* A request while the store works on it. */
struct errand {
    const struct intake *intake;
    struct task_request request; /* its strings are in `names` */
    struct read read;
    void (*found)(struct errand *errand);
    struct task *task;
    int32_t rewinds;             /* of the store, before the task was read */
    struct amendment *amendment; /* not for a plain read, which stays small */
    char names[];
};

struct amendment {
    struct write write;
    struct step step;
    struct resolution resolution;
    char *reference, *note, *actor, *request_id;
};

static void end(struct errand *errand)
{
    struct amendment *amendment = errand->amendment;

    if (amendment != NULL) {
        step_free(&amendment->step);
        free(amendment->reference);
        free(amendment->note);
        free(amendment->actor);
        free(amendment->request_id);
        free(amendment);
    }
    task_free(errand->task);
    free(errand);
}

static void refuse(struct errand *errand, const struct problem *problem)
{
    errand->request.answered(errand->request.arg, &(struct answer){ .problem = problem });
    end(errand);
}

static void succeed(struct errand *errand)
{
    watches_answer(errand->intake->reporter->watches, &errand->request, errand->task,
                   errand->amendment ? ASKED_TO_WRITE : ASKED_TO_READ);
    end(errand);
}

/* Returns NULL if it has refused the request. */
static struct errand *begin(const struct intake *intake, const struct task_request *request, bool amends)
{
    size_t tenant_size = strlen(request->tenant) + 1, id_size = strlen(request->id) + 1;
    struct errand *errand = memory_new(1, sizeof *errand + tenant_size + id_size);
    struct problem problem;

    errand->intake = intake;
    errand->request = *request;
    errand->request.tenant = memcpy(errand->names, request->tenant, tenant_size);
    errand->request.id = memcpy(errand->names + tenant_size, request->id, id_size);
    errand->amendment = amends ? memory_new(1, sizeof *errand->amendment) : NULL;
    if (intake_has_room(intake, &problem))
        return errand;
    refuse(errand, &problem);
    return NULL;
}

static void refuse_missing(struct errand *errand)
{
    struct problem problem;

    problem_set(&problem, 404, "not_found", "there is no task \"%s\"", errand->request.id);
    refuse(errand, &problem);
}

static void refuse_unwritten(struct errand *errand, enum write_outcome outcome, const struct problem *cause)
{
    struct problem problem;

    intake_explain(outcome, cause, "Read the task to see whether the change was made.", &problem);
    refuse(errand, &problem);
}

static void on_read(struct read *read, struct task *task, const struct problem *problem)
{
    struct errand *errand = read->arg;

    task_free(errand->task);
    errand->task = task;
    if (problem != NULL)
        refuse(errand, problem);
    else if (task == NULL)
        refuse_missing(errand);
    else
        errand->found(errand);
}

static void find(struct errand *errand, void (*found)(struct errand *errand))
{
    errand->found = found;
    errand->rewinds = store_mark(errand->intake->store)->rewinds;
    errand->read = (struct read){
        .tenant = errand->request.tenant, .id = errand->request.id, .done = on_read, .arg = errand
    };
    reader_read(errand->intake->reader, &errand->read);
}

void run_read(const struct intake *intake, const struct task_request *request)
{
    struct errand *errand = begin(intake, request, false);

    if (errand != NULL)
        find(errand, succeed);
}

/* ---- cancel */

static void wake_holder(struct segment *segment, const struct task *task)
{
    segment_lock(segment);
    int holder = slots_holder(segment, task->tenant, task->id);
    segment_unlock(segment);
    if (holder >= 0)
        wakeup_send(segment, (unsigned)holder, WAKEUP_TASKS);
}

static void on_cancelled(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct errand *errand = write->arg;
    const struct intake *intake = errand->intake;
    struct task *task = errand->task = write->cancel.task;

    if (outcome != WRITE_COMMITTED) {
        refuse_unwritten(errand, outcome, problem);
        return;
    }
    if (task == NULL) {
        refuse_missing(errand);
        return;
    }
    if (write->cancel.ended)
        report_task(intake->reporter, task);
    if (write->cancel.ended && !write->cancel.held)
        intake->reporter->counters->queued -= intake->reporter->counters->queued > 0;
    if (write->cancel.held) {
        runs_notice(intake->runs, task);
        wake_holder(intake->segment, task);
    }
    succeed(errand);
}

void run_cancel(const struct intake *intake, const struct task_request *request)
{
    struct errand *errand = begin(intake, request, true);

    if (errand == NULL)
        return;
    errand->amendment->write = (struct write){ .type = WRITE_CANCEL,
                                               .cancel = { errand->request.tenant, errand->request.id },
                                               .done = on_cancelled,
                                               .arg = errand };
    scheduler_write(intake->reporter->scheduler, &errand->amendment->write);
}

/* ---- resolve */

static void resolve(struct errand *errand);

static void on_resolved(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct errand *errand = write->arg;
    const struct task *task = errand->task;

    if (outcome != WRITE_COMMITTED) {
        refuse_unwritten(errand, outcome, problem);
    } else if (!write->save.saved) { /* it has moved on meanwhile: decide afresh */
        find(errand, resolve);
    } else {
        log_info("TASK_RESOLVED", "id", task->id, "tenant", task->tenant, "actor", errand->amendment->actor,
                 "forced", errand->amendment->resolution.force ? "yes" : "no");
        if (task->state != STATE_UNKNOWN)
            report_task(errand->intake->reporter, task);
        report_due(errand->intake->reporter, task, write->save.head);
        succeed(errand);
    }
}

static void resolve(struct errand *errand)
{
    struct amendment *amendment = errand->amendment;
    const struct intake *intake = errand->intake;
    struct task *task = errand->task;
    struct task_event event = store_event(intake->store, EVENT_RESOLVE);
    struct problem problem;

    if (task->state != STATE_UNKNOWN || !task->valid) {
        problem_set(&problem, 409, "not_unknown", "task \"%s\" is %s, not Unknown", task->id,
                    state_name(task->state));
        refuse(errand, &problem);
        return;
    }
    event.resolution = amendment->resolution;
    step_free(&amendment->step);
    amendment->step = task->draft.kind->decide(task, &event);
    if (amendment->step.type == STEP_REFUSE) {
        problem_set(&problem, 409, amendment->step.error_code, "%s", amendment->step.error_message);
        refuse(errand, &problem);
        return;
    }
    amendment->write =
        (struct write){ .type = WRITE_RESOLVE,
                        .save = { .task = task, .step = &amendment->step, .rewinds = errand->rewinds },
                        .done = on_resolved,
                        .arg = errand };
    scheduler_write(intake->reporter->scheduler, &amendment->write);
}

void run_resolve(const struct intake *intake, const struct task_request *request,
                 const struct resolution *resolution)
{
    struct errand *errand = begin(intake, request, true);

    if (errand == NULL)
        return;
    struct amendment *amendment = errand->amendment;
    amendment->resolution = *resolution;
    amendment->resolution.reference = amendment->reference = string_copy(resolution->reference);
    amendment->resolution.note = amendment->note = string_copy(resolution->note);
    amendment->resolution.actor = amendment->actor = string_copy(resolution->actor);
    find(errand, resolve);
}

/* ---- retry */

static void retry(struct errand *errand)
{
    struct problem problem;
    struct task *successor = task_retry(errand->task, errand->amendment->request_id, &problem);

    if (successor == NULL ||
        (!errand->amendment->resolution.force && !task_is_safe_to_retry(errand->task, &problem)) ||
        !permit_task(&errand->intake->settings->catalog, successor, &problem)) {
        task_free(successor);
        refuse(errand, &problem);
        return;
    }
    run_submit_retry(errand->intake, &errand->request, successor, errand->task,
                     errand->amendment->resolution.force);
    errand->task = NULL;
    end(errand);
}

void run_retry(const struct intake *intake, const struct task_request *request, const char *request_id,
               bool force)
{
    struct errand *errand = begin(intake, request, true);

    if (errand == NULL)
        return;
    errand->amendment->request_id = string_copy(request_id);
    errand->amendment->resolution.force = force;
    find(errand, retry);
}

/* ---- the rest */

void run_stop_waiting(const struct intake *intake, void *arg)
{
    watches_end(intake->reporter->watches, arg);
}

void run_list(const struct intake *intake, const struct filter *filter, page_fn *answered, void *arg)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        store_list(intake->store, intake->query_link, filter, answered, arg);
    else
        answered(arg, &problem, NULL);
}

void run_summary(const struct intake *intake, const char *tenant, summary_fn *answered, void *arg)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        store_summary(intake->store, intake->query_link, tenant, answered, arg);
    else
        answered(arg, &problem, NULL, 0);
}

struct pausing {
    struct transaction transaction;
    const struct intake *intake;
    struct target *target;
    bool paused;
    pause_fn *answered;
    void *arg;
};

static void on_paused(void *arg, const struct problem *problem)
{
    struct pausing *pausing = arg;
    const struct intake *intake = pausing->intake;
    struct problem explained;

    if (problem == NULL) {
        segment_lock(intake->segment);
        pausing->target->shared->paused = pausing->paused;
        segment_unlock(intake->segment);
        scheduler_review(intake->reporter->scheduler);
    } else {
        intake_explain(pausing->transaction.query.fate == FATE_IN_DOUBT ? WRITE_IN_DOUBT : WRITE_FAILED,
                       problem, "Ask again.", &explained);
    }
    store_count_load(intake->store, -1);
    pausing->answered(pausing->arg, problem ? &explained : NULL, pausing->target);
    free(pausing);
}

void run_pause(const struct intake *intake, struct target *target, bool paused, pause_fn *answered, void *arg)
{
    struct problem problem;

    if (!intake_has_room(intake, &problem)) {
        answered(arg, &problem, target);
        return;
    }

    struct pausing *pausing = memory_new(1, sizeof *pausing);
    *pausing =
        (struct pausing){ { .done = on_paused, .arg = pausing }, intake, target, paused, answered, arg };
    store_count_load(intake->store, 1);
    store_pause(intake->store, intake->query_link, &pausing->transaction, target->kind->name, target->name,
                paused);
}
