/* task/permit.h - whether a tenant may submit a task. Pure. */
#pragma once

#include "task/task.h"

/* Whether these settings can run the task and its `notify`: else a 403 not_allowed or a 400 invalid_task. */
bool permit_task(const struct catalog *catalog, const struct task *task, struct problem *problem);
