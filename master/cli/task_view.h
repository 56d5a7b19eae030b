/* master/cli/task_view.h - tasks, for people. */
#pragma once

#include "master/cli/ask.h"

/* All about one task, with its attempts as a timeline. */
void view_task(const struct json *task);

/* One row a task. For `--tenant *` it begins with the tenant. */
struct list_view view_of_tasks(const struct cli_options *options);

/* One row for each delivery of an event, with the receiver's latest reply. */
struct list_view view_of_deliveries(void);
