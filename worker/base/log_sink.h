/* base/log_sink.h - where the log's lines go: a file, pipe, socket or terminal that several processes share.
 * For log.c alone. */
#pragma once

#include <limits.h>

#include "base/text.h"

/* The most that a pipe takes whole or not at all. */
enum { LOG_LINE_MAX = PIPE_BUF };

/* Both return false, set errno and keep the old sink on failure. */
bool log_sink_open(const char *path);
bool log_sink_reopen(void);

/* Writes as many of the lines as it can without waiting, and returns the bytes taken. */
size_t log_sink_write(struct span lines);
