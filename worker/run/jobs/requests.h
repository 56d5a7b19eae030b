/* run/jobs/requests.h - what the API may ask about jobs and their queues. If the worker has no room for a
 * request, its callback gets a 503 before the call returns. */
#pragma once

#include "run/jobs/clerk.h"
#include "run/jobs/takes.h"
#include "store/jobs/queues.h"

/* NULL if it has been answered. */
struct take *run_take(const struct intake *intake, const struct take_request *request);

void run_reports(const struct intake *intake, struct docket *docket);
void run_list_queues(const struct intake *intake, const char *tenant, queue_list_fn *answered, void *arg);
void run_pause_queue(const struct intake *intake, const char *tenant, const char *queue, bool paused,
                     queue_pause_fn *answered, void *arg);
