/* task/permit.h - which suppliers and commands a tenant may use. Pure. */
#pragma once

#include "task/task.h"

/* Each gives NULL unless the thing is configured and the tenant may use it. */
const struct supplier *permit_supplier(const struct settings *settings, const char *tenant, const char *name);
const struct command *permit_command(const struct settings *settings, const char *tenant, const char *name);

/* Whether these settings can run the task and its `notify`: else a 403 not_allowed or a 400 invalid_task. */
bool permit_task(const struct settings *settings, const struct task *task, struct problem *problem);
