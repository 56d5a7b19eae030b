/* master/cli/report.h - what a command says on standard error, and how the client exits. */
#pragma once

#include "base/problem.h"

/* Where several apply, report_worse() picks one. */
enum verdict {
    VERDICT_DONE = 0,
    VERDICT_REFUSED = 1,     /* bad input, or the daemon said no */
    VERDICT_USAGE = 2,       /* the command line makes no sense; nothing was sent */
    VERDICT_UNAVAILABLE = 3, /* no daemon, or a busy one */
    VERDICT_FAILED = 4,      /* an awaited task is Failed or Cancelled */
    VERDICT_OPEN = 5,        /* an awaited task is Unknown, or the time ran out */
};

enum verdict report_worse(enum verdict one, enum verdict other);

/* Prints "taskwell: ..." with any control character made visible. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);
void report_hint(const char *hint);

/* Both print, and return the verdict that goes with it. */
enum verdict report_problem(const struct problem *problem);
enum verdict report_usage(const char *hint, const char *format, ...) PRINTF_LIKE(2, 3);

/* Keeps a count on one line of a terminal. Any report wipes it, and so does report_progress_end(). */
void report_progress(int64_t count, const char *what);
void report_progress_end(void);

/* "" or "s". */
const char *plural(int64_t count);
