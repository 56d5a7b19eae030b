/* run/jobs/returns.h - undoes a take for jobs that no reply carries, so that they do not wait for their lease
 * to end. Should that fail for long, or the worker end first, they lapse. */
#pragma once

#include "run/intake.h"
#include "run/poller.h"
#include "store/jobs/take.h"

struct returns *returns_new(const struct intake *intake, struct poller *poller);
void returns_free(struct returns *returns); /* after the writer and the clerk */

/* Puts the take's jobs back in the queue. If its commit was not answered, that is whatever it took. */
void returns_give_back(struct returns *returns, const struct taking *taking);

/* Fails a taken job as invalid_task. */
void returns_fail(struct returns *returns, const struct taken *taken, const char *fault);

/* Whether a worker that is leaving need wait no longer for them. */
bool returns_are_done(const struct returns *returns);
