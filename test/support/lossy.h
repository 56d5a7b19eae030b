/* support/lossy.h - a way to a daemon on which the first reply to every request is lost. */
#pragma once

#include "test/support/daemon.h"

/* Returns its URL. The daemon does what is asked each time, but never waits. As a proxy might, it refuses
 * reports of more than 64 KiB itself. One to a test. */
const char *lossy_url(const struct daemon *daemon);
