/* run/jobs/warden.h - does for jobs what nobody asks for: it ticks lease time, ends the leases that have run
 * out, and checks the drafts that came from SQL. Only a daemon's newest worker does. */
#pragma once

#include "run/intake.h"
#include "run/poller.h"

struct warden *warden_new(const struct intake *intake, struct link *link, const struct poller *poller);
void warden_free(struct warden *warden); /* after its link and the clerk */
