/* base/log.h - one key=value line an event.
 *
 * Values are escaped, so users' text cannot forge a line. Logging never blocks and never fails: lines that
 * the log cannot take are dropped, counted, and reported once it takes lines again. */
#pragma once

#include "base/problem.h"

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_WARN, LOG_LEVEL_ERROR };

/* NULL means standard error, which is also where lines go before this is called. */
bool log_open(const char *path, struct problem *problem);

/* Opens the path again. A child of the process that called log_open() instead takes whatever that process
 * opened last, so it needs no right to the file. */
void log_reopen(void);

/* Makes standard error follow the log file, for the last words of a crash. */
void log_capture_stderr(void);

/* log_info("TASK_FINAL", "id", id, "state", state): an event, then pairs of strings. A NULL value leaves its
 * pair out. */
#define log_info(...) log_event(LOG_LEVEL_INFO, __VA_ARGS__, NULL)
#define log_warn(...) log_event(LOG_LEVEL_WARN, __VA_ARGS__, NULL)
#define log_error(...) log_event(LOG_LEVEL_ERROR, __VA_ARGS__, NULL)
void log_event(enum log_level level, const char *event, ...) __attribute__((sentinel));

/* A number as a value, good until the end of the enclosing block. */
#define LOG_NUMBER(number) log_digits((char[24]){ 0 }, (int64_t)(number))
const char *log_digits(char digits[static 24], int64_t number);

/* From now on lines are gathered until log_flush(), which a worker calls once in each turn of its loop. */
void log_gather(void);
void log_flush(void);
