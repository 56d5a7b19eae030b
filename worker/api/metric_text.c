#include "api/metric_text.h"

#include <inttypes.h>

#include "base/utf8.h"

double metric_seconds(int64_t microseconds)
{
    return (double)microseconds / SECOND;
}

void metric_describe(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP taskwell_%s %s\n# TYPE taskwell_%s %s\n", name, help, name, type);
}

void metric_write_histogram(struct buffer *out, const char *name, const char *labels,
                            const struct histogram *histogram)
{
    bool labelled = *labels != '\0';
    const char *open = labelled ? "{" : "", *close = labelled ? "}" : "";
    int64_t count = 0;

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        buffer_printf(out, "taskwell_%s_bucket{%s%sle=", name, labels, labelled ? "," : "");
        if (i < HISTOGRAM_BOUNDS)
            buffer_printf(out, "\"%g\"} %" PRId64 "\n", metric_seconds(histogram_bounds[i]), count);
        else
            buffer_printf(out, "\"+Inf\"} %" PRId64 "\n", count);
    }
    buffer_printf(out, "taskwell_%s_sum%s%s%s %.6f\n", name, open, labels, close,
                  metric_seconds(histogram->sum));
    buffer_printf(out, "taskwell_%s_count%s%s%s %" PRId64 "\n", name, open, labels, close, count);
}

void metric_add_label(struct buffer *out, const char *name, const char *value)
{
    struct buffer text = { 0 };

    utf8_add_repaired(&text, span_of(value));
    buffer_printf(out, "%s=\"", name);
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];

        if (byte == '"' || byte == '\\' || byte == '\n')
            buffer_add_char(out, '\\');
        buffer_add(out, byte == '\n' ? "n" : &byte, 1);
    }
    buffer_add_char(out, '"');
    buffer_free(&text);
}
