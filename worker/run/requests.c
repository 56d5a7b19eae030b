/* The requests about tasks that exist already. */
#include "run/requests.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/private.h"
#include "run/queue.h"
#include "run/runs.h"
#include "run/watch.h"
#include "shm/slots.h"
#include "store/read.h"
#include "task/kind.h"
#include "task/permit.h"

/* A request while the store works on it. */
struct errand {
    struct runner *runner;
    struct task_request request; /* its strings are in `names` */
    struct read read;
    void (*found)(struct errand *errand);
    struct task *task;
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
    watches_answer(errand->runner->watches, &errand->request, errand->task,
                   errand->amendment ? ASKED_TO_WRITE : ASKED_TO_READ);
    end(errand);
}

/* Returns NULL if it has refused the request. */
static struct errand *begin(struct runner *runner, const struct task_request *request, bool amends)
{
    size_t tenant_size = strlen(request->tenant) + 1, id_size = strlen(request->id) + 1;
    struct errand *errand = memory_new(1, sizeof *errand + tenant_size + id_size);
    struct problem problem;

    errand->runner = runner;
    errand->request = *request;
    errand->request.tenant = memcpy(errand->names, request->tenant, tenant_size);
    errand->request.id = memcpy(errand->names + tenant_size, request->id, id_size);
    errand->amendment = amends ? memory_new(1, sizeof *errand->amendment) : NULL;
    if (runner_has_room(runner, &problem))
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
    struct problem problem = *cause;

    if (outcome == WRITE_IN_DOUBT) {
        problem.code = "commit_unknown";
        problem.hint = "Read the task to see whether the change was made.";
    }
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
    errand->read = (struct read){
        .tenant = errand->request.tenant, .id = errand->request.id, .done = on_read, .arg = errand
    };
    store_read(errand->runner->store, &errand->read);
}

void run_read(struct runner *runner, const struct task_request *request)
{
    struct errand *errand = begin(runner, request, false);

    if (errand != NULL)
        find(errand, succeed);
}

/* ---- cancel */

static void on_cancelled(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct errand *errand = write->arg;
    struct runner *runner = errand->runner;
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
        runner_report(runner, task);
    if (write->cancel.ended && task->starts == 0)
        runner->counters->queued -= runner->counters->queued > 0;
    if (task->starts > 0 && (write->cancel.ended || task->state == STATE_RUNNING)) {
        runs_notice(runner->runs, task);
        slots_ring_holder(runner->setup.segment, task->tenant, task->id);
    }
    succeed(errand);
}

void run_cancel(struct runner *runner, const struct task_request *request)
{
    struct errand *errand = begin(runner, request, true);

    if (errand == NULL)
        return;
    errand->amendment->write = (struct write){ .type = WRITE_CANCEL,
                                               .cancel = { errand->request.tenant, errand->request.id },
                                               .done = on_cancelled,
                                               .arg = errand };
    store_write(runner->store, &errand->amendment->write);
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
            runner_report(errand->runner, task);
        else if (task->due_at != 0)
            queue_expect(errand->runner->queue, task);
        succeed(errand);
    }
}

static void resolve(struct errand *errand)
{
    struct amendment *amendment = errand->amendment;
    struct runner *runner = errand->runner;
    struct task *task = errand->task;
    struct task_event event = runner_event(runner, EVENT_RESOLVE, store_clock_offset(runner->store));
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
    amendment->write = (struct write){ .type = WRITE_SAVE,
                                       .save = { .task = task, .step = &amendment->step },
                                       .done = on_resolved,
                                       .arg = errand };
    store_write(runner->store, &amendment->write);
}

void run_resolve(struct runner *runner, const struct task_request *request,
                 const struct resolution *resolution)
{
    struct errand *errand = begin(runner, request, true);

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

static struct task *successor_of(const struct task *task, const char *request_id, struct problem *problem)
{
    if (!task->valid || (task->state != STATE_FAILED && task->state != STATE_CANCELLED)) {
        problem_set(problem, 409, "not_retryable", "task \"%s\" %s%s", task->id,
                    task->valid ? "is neither Failed nor Cancelled, but " : "has no valid draft",
                    task->valid ? state_name(task->state) : "");
        return NULL;
    }
    char *id = string_format("%s~retry", task->id);
    char *source = draft_reissue(span_of(task->source), id);
    struct task *successor = task_new(task->tenant, span_of(source), DRAFT_STORED, request_id, problem, NULL);

    if (successor != NULL && task->draft.kind->bequeath != NULL)
        successor->inherited_key = task->draft.kind->bequeath(task);
    free(source);
    free(id);
    return successor;
}

static void retry(struct errand *errand)
{
    struct problem problem;
    struct task *successor = successor_of(errand->task, errand->amendment->request_id, &problem);

    if (successor == NULL || !permit_task(&errand->runner->setup.settings->catalog, successor, &problem)) {
        task_free(successor);
        refuse(errand, &problem);
        return;
    }
    run_submit(errand->runner, &errand->request, successor, WHEN_FULL_QUEUE);
    end(errand);
}

void run_retry(struct runner *runner, const struct task_request *request, const char *request_id)
{
    struct errand *errand = begin(runner, request, true);

    if (errand == NULL)
        return;
    errand->amendment->request_id = string_copy(request_id);
    find(errand, retry);
}

/* ---- the rest */

void run_stop_waiting(struct runner *runner, void *arg)
{
    watches_end(runner->watches, arg);
}

void run_list(struct runner *runner, const struct filter *filter, page_fn *answered, void *arg)
{
    struct problem problem;

    if (runner_has_room(runner, &problem))
        store_list(runner->store, filter, answered, arg);
    else
        answered(arg, &problem, NULL);
}

void run_summary(struct runner *runner, const char *tenant, summary_fn *answered, void *arg)
{
    struct problem problem;

    if (runner_has_room(runner, &problem))
        store_summary(runner->store, tenant, answered, arg);
    else
        answered(arg, &problem, NULL, 0);
}

bool run_is_ready(const struct runner *runner)
{
    return runner->store_in_reach && runner->leaving != LEAVING_FOR_STOP;
}
