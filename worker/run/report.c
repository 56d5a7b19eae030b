#include "run/report.h"

#include "base/log.h"
#include "task/job/job.h"

/* OUTCOMES for a task that has none. */
static enum counted_outcome outcome_of(const struct task *task)
{
    switch (task->state) {
    case STATE_SUCCEEDED:
        return OUTCOME_SUCCEEDED;
    case STATE_FAILED:
        return span_is(span_of(task->error_code), "rejected") ? OUTCOME_REJECTED : OUTCOME_FAILED;
    case STATE_CANCELLED:
        return OUTCOME_CANCELLED;
    case STATE_UNKNOWN:
        return OUTCOME_UNKNOWN;
    case STATE_QUEUED:
    case STATE_RUNNING:
        break;
    }
    return OUTCOMES;
}

void report_outcome(const struct reporter *reporter, const struct task *task)
{
    struct target *target = lane_table_target(reporter->lanes, task->kind,
                                              job_is_in_queue(task->kind, task->target) ? "" : task->target);
    enum counted_outcome outcome = outcome_of(task);

    if (state_is_terminal(task->state))
        log_info("TASK_FINAL", "id", task->id, "state", state_name(task->state), "request_id",
                 task->request_id ? task->request_id : "-", "tenant", task->tenant, "error",
                 task->error_code);
    else if (task->state == STATE_UNKNOWN)
        log_warn("TASK_UNKNOWN", "id", task->id, "request_id", task->request_id, "tenant", task->tenant,
                 "reason", task->reason, "needs_person", task->due_at ? "no" : "yes");
    if (outcome != OUTCOMES) {
        reporter->counters->outcomes[outcome]++;
        if (target != NULL)
            target->shared->counters.outcomes[outcome]++;
    }
}

void report_task(const struct reporter *reporter, const struct task *task)
{
    report_outcome(reporter, task);
    watches_notice(reporter->watches, task);
}

void report_due(const struct reporter *reporter, const struct task *task, usec head)
{
    struct level_key level = { task->tenant, task->kind, task->target,
                               task->state == STATE_UNKNOWN ? STAGE_IN_DOUBT
                               : task->runs > 0             ? STAGE_TRIED
                                                            : STAGE_UNTRIED,
                               task->draft.priority };

    if (head != 0)
        scheduler_expect(reporter->scheduler, &level, head, true);
}
