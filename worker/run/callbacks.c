#include "run/callbacks.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/intake.h"
#include "store/callbacks.h"
#include "task/delivery/callback.h"

#define REPEAT_HINT "Send the callback again."

/* Each try but the first follows a write of somebody else's to the same task. */
enum { MOST_TRIES = 16 };

/* A callback while the store works on it. */
struct hearing {
    const struct intake *intake;
    const struct supplier *supplier;
    struct callback callback;
    callback_taken_fn *taken;
    void *arg;

    int tries;
    struct candidates candidates;
    struct task *task; /* one of them */
    struct step step;
    struct write write;
    struct contradiction contradiction;
};

static void end(struct hearing *hearing, const struct problem *problem)
{
    store_count_load(hearing->intake->store, -1);
    hearing->taken(hearing->arg, problem);
    step_free(&hearing->step);
    candidates_clear(&hearing->candidates);
    callback_free(&hearing->callback);
    free(hearing);
}

static void end_unwritten(struct hearing *hearing, enum write_outcome outcome, const struct problem *cause)
{
    struct problem problem;

    intake_explain(outcome, cause, REPEAT_HINT, &problem);
    end(hearing, &problem);
}

static void ignore(struct hearing *hearing, const char *cause)
{
    log_info("CALLBACK_IGNORED", "supplier", hearing->supplier->name, "cause", cause);
    end(hearing, NULL);
}

static void on_found(struct write *write, enum write_outcome outcome, const struct problem *problem);

static void search(struct hearing *hearing)
{
    const struct intake *intake = hearing->intake;
    struct problem problem;

    if (intake->departure->closing || hearing->tries++ == MOST_TRIES) {
        problem_unavailable(&problem, "the task kept changing, or the worker is ending");
        problem_hint(&problem, REPEAT_HINT);
        end(hearing, &problem);
        return;
    }
    hearing->candidates.supplier = hearing->supplier->name;
    hearing->candidates.key_start = hearing->callback.key ? hearing->callback.key_start : NULL;
    hearing->candidates.order_id = hearing->callback.order_id;
    scheduler_write(intake->reporter->scheduler, candidates_search(&hearing->candidates, on_found, hearing));
}

static void on_contradicted(void *arg, const struct problem *problem)
{
    struct hearing *hearing = arg;
    const struct task *task = hearing->task;

    if (problem != NULL) {
        end_unwritten(hearing,
                      hearing->contradiction.transaction.query.fate == FATE_IN_DOUBT ? WRITE_IN_DOUBT
                                                                                     : WRITE_FAILED,
                      problem);
    } else if (!hearing->contradiction.marked) {
        search(hearing);
    } else {
        log_error("CALLBACK_CONFLICT", "id", task->id, "tenant", task->tenant, "supplier", task->target,
                  "state", state_name(task->state), "callback", hearing->step.error_message, "retried",
                  task->retried ? "yes" : "no");
        end(hearing, NULL);
    }
}

static void on_written(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct hearing *hearing = write->arg;
    const struct intake *intake = hearing->intake;

    if (outcome != WRITE_COMMITTED) {
        end_unwritten(hearing, outcome, problem);
    } else if (!write->save.saved) { /* it has moved on meanwhile: decide afresh */
        search(hearing);
    } else {
        report_task(intake->reporter, hearing->task);
        report_due(intake->reporter, hearing->task, write->save.head);
        end(hearing, NULL);
    }
}

/* A task in a slot is written as its worker would write it. That raises the fence, so the worker's own next
 * write is passed over. */
static void commit(struct hearing *hearing, usec wall)
{
    struct task *task = hearing->task;
    enum write_type type = task->state != STATE_RUNNING        ? WRITE_RESOLVE
                           : hearing->step.type == STEP_FINISH ? WRITE_FINISH
                                                               : WRITE_SAVE;

    if (task->started_at == 0 && type != WRITE_RESOLVE) /* A claim does not write it. */
        task->started_at = wall;
    hearing->write = (struct write){
        .type = type,
        .save = { .task = task, .step = &hearing->step, .rewinds = hearing->candidates.write.rewinds },
        .done = on_written,
        .arg = hearing
    };
    scheduler_write(hearing->intake->reporter->scheduler, &hearing->write);
}

static void decide(struct hearing *hearing)
{
    const struct intake *intake = hearing->intake;
    struct task_event event = store_event(intake->store, EVENT_CALLBACK);

    event.seen = callback_observation(&hearing->callback);
    step_free(&hearing->step);
    hearing->step = kind_deliver.decide(hearing->task, &event);
    if (hearing->step.type != STEP_REFUSE)
        commit(hearing, event.wall);
    else if (strcmp(hearing->step.error_code, CALLBACK_CONFLICT) == 0)
        store_contradict(intake->store, intake->query_link, &hearing->contradiction, hearing->task);
    else
        end(hearing, NULL);
}

static void on_found(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct hearing *hearing = write->arg;
    const char *cause = NULL;

    if (outcome != WRITE_COMMITTED) {
        end(hearing, problem);
        return;
    }
    hearing->task =
        callback_pick(&hearing->callback, hearing->candidates.tasks, hearing->candidates.count, &cause);
    if (hearing->task == NULL)
        ignore(hearing, cause);
    else
        decide(hearing);
}

void run_callback(const struct intake *intake, const struct supplier *supplier, struct span body,
                  callback_taken_fn *taken, void *arg)
{
    struct problem problem;

    if (!intake_has_room(intake, &problem)) {
        taken(arg, &problem);
        return;
    }

    struct hearing *hearing = memory_new(1, sizeof *hearing);
    hearing->intake = intake;
    hearing->supplier = supplier;
    hearing->taken = taken;
    hearing->arg = arg;
    hearing->contradiction.transaction = (struct transaction){ .done = on_contradicted, .arg = hearing };
    store_count_load(intake->store, 1);

    if (!callback_read(&hearing->callback, supplier, body, &problem))
        end(hearing, &problem);
    else if (!callback_names_order(&hearing->callback))
        ignore(hearing, "it shows no key of ours and no order id");
    else
        search(hearing);
}
