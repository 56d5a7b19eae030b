/* api/metric_text.h - the pieces of Prometheus's text format. Names are given without `taskwell_`. Pure. */
#pragma once

#include "base/text.h"
#include "shm/counters.h"

double metric_seconds(int64_t microseconds);
void metric_describe(struct buffer *out, const char *name, const char *type, const char *help);

/* `labels` may be empty. */
void metric_write_histogram(struct buffer *out, const char *name, const char *labels,
                            const struct histogram *histogram);

/* Escapes the value, since a name that came from SQL may be any. */
void metric_add_label(struct buffer *out, const char *name, const char *value);
