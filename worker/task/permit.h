/* task/permit.h - whether a tenant may submit a task. Pure. */
#pragma once

#include "task/task.h"

/* Whether these settings have the tenant and the target, and let the one use the other. */
bool permit_lane(const struct catalog *catalog, const char *tenant, const struct kind *kind,
                 const char *target);

/* Else a 403 not_allowed. */
bool permit_endpoints(const struct catalog *catalog, const char *tenant, struct problem *problem);

/* Whether these settings can run the task and its `notify`: else a 403 not_allowed or a 400 invalid_task. */
bool permit_task(const struct catalog *catalog, const struct task *task, struct problem *problem);

/* The same for a task that SQL has stored, less what it may wait for. With `notify_allowed`, another daemon
 * lets its tenant use its `notify`. */
bool permit_stored_task(const struct catalog *catalog, const struct task *task, bool notify_allowed,
                        struct problem *problem);
