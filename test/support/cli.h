/* support/cli.h - the steps that stories about the command-line client share. */
#pragma once

#include "test/support/support.h"

/* Makes it the daemon that taskwell() calls. */
struct daemon *aimed_at(struct daemon *daemon);

/* Both assert the exit status. They give standard output, and standard error. */
const char *output_of(struct outcome outcome, int status);
const char *complaint_of(struct outcome outcome, int status);

/* With each run of spaces made one, so that a test need not know a table's widths. */
const char *squeezed(const char *output);

/* It must exit 0, and print these words. */
#define assert_prints(outcome, words) assert_contains(squeezed(output_of(outcome, 0)), words)
