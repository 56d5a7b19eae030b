/* run/report.h - makes known that a task has left its slot or the queue: to the log, the metrics, those who
 * wait for it, and the scheduler. */
#pragma once

#include "run/watch.h"
#include "schedule/scheduler.h"

struct reporter {
    struct counters *counters;
    struct lane_table *lanes;
    struct scheduler *scheduler;
    struct watches *watches;
};

/* A commit has left the task in its present state, which is not Running. */
void report_task(const struct reporter *reporter, const struct task *task);

/* Only the log and the metrics, for which the task needs no draft. */
void report_outcome(const struct reporter *reporter, const struct task *task);

/* A commit has made the task due at this place. 0 says that it has not. */
void report_due(const struct reporter *reporter, const struct task *task, usec head);
