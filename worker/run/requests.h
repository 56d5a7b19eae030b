/* run/requests.h - what the API may ask about tasks that exist already, and about their targets. */
#pragma once

#include "run/request.h"
#include "store/listing.h"
#include "task/step.h"

struct intake;
struct target;

void run_read(const struct intake *intake, const struct task_request *request);
void run_cancel(const struct intake *intake, const struct task_request *request);
void run_resolve(const struct intake *intake, const struct task_request *request,
                 const struct resolution *resolution);
void run_retry(const struct intake *intake, const struct task_request *request, const char *request_id,
               bool force);

/* The client has gone: if the answer for `arg` is only being held for `wait`, ends the wait. */
void run_stop_waiting(const struct intake *intake, void *arg);

void run_list(const struct intake *intake, const struct filter *filter, page_fn *answered, void *arg);

/* A NULL tenant stands for all. */
void run_summary(const struct intake *intake, const char *tenant, summary_fn *answered, void *arg);

/* The problem is NULL once it is stored, and holds on this daemon. */
typedef void pause_fn(void *arg, const struct problem *problem, const struct target *target);
void run_pause(const struct intake *intake, struct target *target, bool paused, pause_fn *answered,
               void *arg);
