/* support/lossy.h - a way to a daemon on which the first reply to every request is lost. */
#pragma once

#include "test/support/mock.h"

/* Returns its URL. The daemon does what is asked each time, but never waits. As a proxy might, it refuses
 * reports of more than 64 KiB itself. One to a test. */
const char *lossy_url(const struct daemon *daemon);

/* Stands in for a daemon that never answers a worker's first take. */
struct mock *lossy_first_take(void);

/* Stops the worker that uses it, and checks that it asks for that take's jobs and no others. */
void assert_stop_only_repeats(struct mock *daemon, pid_t worker);
