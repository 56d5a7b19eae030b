/* api/metrics.c - the figures in shared memory, in Prometheus's text format. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "api/routes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "base/version.h"
#include "schedule/lane.h"
#include "shm/slots.h"
#include "shm/workers.h"

static double seconds(int64_t microseconds)
{
    return (double)microseconds / SECOND;
}

static void describe(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP taskwell_%s %s\n# TYPE taskwell_%s %s\n", name, help, name, type);
}

static void write_single(struct buffer *out, const char *name, const char *type, const char *help,
                         double value)
{
    describe(out, name, type, help);
    buffer_printf(out, "taskwell_%s %.15g\n", name, value);
}

/* `labels` may be empty. */
static void write_histogram(struct buffer *out, const char *name, const char *labels,
                            const struct histogram *histogram)
{
    bool labelled = *labels != '\0';
    const char *open = labelled ? "{" : "", *close = labelled ? "}" : "";
    int64_t count = 0;

    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        count += histogram->counts[i];
        buffer_printf(out, "taskwell_%s_bucket{%s%sle=", name, labels, labelled ? "," : "");
        if (i < HISTOGRAM_BOUNDS)
            buffer_printf(out, "\"%g\"} %" PRId64 "\n", seconds(histogram_bounds[i]), count);
        else
            buffer_printf(out, "\"+Inf\"} %" PRId64 "\n", count);
    }
    buffer_printf(out, "taskwell_%s_sum%s%s%s %.6f\n", name, open, labels, close, seconds(histogram->sum));
    buffer_printf(out, "taskwell_%s_count%s%s%s %" PRId64 "\n", name, open, labels, close, count);
}

static void write_requests(struct buffer *out, const struct counters *counters)
{
    describe(out, "http_requests_total", "counter", "Requests answered, by HTTP status.");
    for (int status = 0; status < COUNTED_STATUSES; status++)
        if (counters->requests[status] > 0 || status == 200 || status == 202 || status == 503)
            buffer_printf(out, "taskwell_http_requests_total{status=\"%d\"} %lld\n", status,
                          (long long)counters->requests[status]);

    describe(out, "refusals_total", "counter", "Requests answered with 503, by code.");
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        buffer_printf(out, "taskwell_refusals_total{code=\"%s\"} %lld\n", refusal_codes[i],
                      (long long)counters->refusals[i]);
}

static void write_daemon(struct buffer *out, const struct api *api)
{
    const struct counters *counters = api->counters;
    struct worker_view workers[WORKERS_MAX];
    int64_t newest_lease;

    describe(out, "build_info", "gauge", "The version that is running.");
    buffer_add_string(out, "taskwell_build_info{version=\"" TASKWELL_VERSION "\"} 1\n");
    write_single(out, "ready", "gauge", "1 if the database is in reach and the daemon is not stopping.",
                 runner_is_ready(api->setup.runner));
    write_single(out, "workers", "gauge", "Worker processes, with those that a reload has replaced.",
                 (double)worker_entries_list(api->setup.segment, workers, &newest_lease));
    write_single(out, "worker_deaths_total", "counter", "Workers that crashed or were killed.",
                 (double)counters->worker_deaths);
    write_single(out, "takeovers_total", "counter", "Tasks taken over from a worker that vanished.",
                 (double)counters->takeovers);
    write_single(out, "slots_active", "gauge", "Slots in use.",
                 (double)api->setup.settings->server.max_active - slots_free(api->setup.segment));
    write_single(out, "slots_max", "gauge", "The setting max_active.",
                 (double)api->setup.settings->server.max_active);
    write_single(out, "tasks_queued", "gauge", "Queued tasks in the database.", (double)counters->queued);
    write_single(out, "queue_oldest_age_seconds", "gauge", "How long the oldest due task has been due.",
                 seconds(counters->oldest_due_age));
    write_single(out, "tasks_unknown", "gauge", "Unknown tasks in the database.", (double)counters->unknown);
    write_single(out, "tasks_needing_person", "gauge", "Unknown tasks that only a person can resolve.",
                 (double)counters->needs_person);
    describe(out, "commit_duration_seconds", "histogram", "Time to commit a group of writes.");
    write_histogram(out, "commit_duration_seconds", "", &counters->commits);
}

/* The settings allow only names that need no escaping here. */
static char *labels_of(const struct target *target)
{
    if (target->kind->target == TARGET_NONE)
        return string_format("kind=\"%s\"", target->kind->name);
    return string_format("kind=\"%s\",%s=\"%s\"", target->kind->name,
                         target->supplier ? "supplier" : "command", target->name);
}

static void write_outcomes(struct buffer *out, const struct target *target, const char *labels,
                           struct segment *segment)
{
    static const char *const names[OUTCOMES] = { "succeeded", "rejected", "failed", "cancelled", "unknown" };

    (void)segment;
    for (size_t i = 0; i < OUTCOMES; i++)
        buffer_printf(out, "taskwell_outcomes_total{%s,outcome=\"%s\"} %lld\n", labels, names[i],
                      (long long)target->shared->counters.outcomes[i]);
}

static void write_active(struct buffer *out, const struct target *target, const char *labels,
                         struct segment *segment)
{
    buffer_printf(out, "taskwell_supplier_active{%s} %u\n", labels, target_view(target, segment).active);
}

static void write_down(struct buffer *out, const struct target *target, const char *labels,
                       struct segment *segment)
{
    buffer_printf(out, "taskwell_supplier_down{%s} %d\n", labels,
                  target_view(target, segment).down[PURPOSE_SEND]);
}

static void write_calls(struct buffer *out, const struct target *target, const char *labels,
                        struct segment *segment)
{
    (void)segment;
    write_histogram(out, "call_duration_seconds", labels, &target->shared->counters.calls);
}

static void write_targets(struct buffer *out, const struct api_setup *setup)
{
    static const struct {
        const char *name, *type, *help;
        bool suppliers_only;
        void (*write)(struct buffer *out, const struct target *target, const char *labels,
                      struct segment *segment);
    } families[] = {
        { "outcomes_total", "counter", "Tasks that this daemon finished, or parked as Unknown.", false,
          write_outcomes },
        { "supplier_active", "gauge", "Slots that a supplier's tasks hold.", true, write_active },
        { "supplier_down", "gauge", "1 while a supplier's sends are only probes.", true, write_down },
        { "call_duration_seconds", "histogram", "Time for one call to a supplier.", true, write_calls },
    };
    size_t count;
    const struct target *targets = lane_table_targets(runner_lanes(setup->runner), &count);

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        describe(out, families[i].name, families[i].type, families[i].help);
        for (const struct target *target = targets; target < targets + count; target++) {
            char *labels = labels_of(target);

            if (target->supplier != NULL || !families[i].suppliers_only)
                families[i].write(out, target, labels, setup->segment);
            free(labels);
        }
    }
}

/* Tenants and queues from SQL may have any name. */
static void add_label(struct buffer *out, const char *name, const char *value)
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

/* `state` may be NULL. */
static void write_queue_sample(struct buffer *out, const char *name, const struct counted_queue *queue,
                               const char *state, double value)
{
    buffer_printf(out, "taskwell_%s{", name);
    add_label(out, "tenant", queue->tenant);
    add_label(out, ",queue", queue->name);
    if (state != NULL)
        add_label(out, ",state", state);
    buffer_printf(out, "} %.15g\n", value);
}

static void write_queues(struct buffer *out, const struct api *api)
{
    segment_lock(api->setup.segment);
    const struct counted_queues counted = api->counters->queues;
    segment_unlock(api->setup.segment);

    const struct counted_queue *queue, *end = counted.items + MIN(counted.count, QUEUES_COUNTED);
    describe(out, "queue_jobs", "gauge", "Open jobs of the fullest queues. The ready are among the queued.");
    for (queue = counted.items; queue < end; queue++) {
        write_queue_sample(out, "queue_jobs", queue, "queued", (double)queue->figures.queued);
        write_queue_sample(out, "queue_jobs", queue, "ready", (double)queue->figures.ready);
        write_queue_sample(out, "queue_jobs", queue, "running", (double)queue->figures.running);
        write_queue_sample(out, "queue_jobs", queue, "unknown", (double)queue->figures.unknown);
    }
    describe(out, "queue_oldest_job_age_seconds", "gauge",
             "How long a queue's oldest ready job has been due.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_oldest_job_age_seconds", queue, NULL,
                           seconds(queue->figures.oldest_age));
    describe(out, "queue_workers", "gauge",
             "Workers that hold a queue's jobs, or have asked for some lately.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_workers", queue, NULL, (double)queue->figures.workers);
    describe(out, "queue_paused", "gauge", "1 while a queue is paused.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_paused", queue, NULL, queue->figures.paused);
}

void handle_metrics(struct exchange *exchange, const struct arguments *arguments)
{
    struct buffer *out = exchange_body(exchange);

    (void)arguments;
    write_requests(out, exchange->api->counters);
    write_daemon(out, exchange->api);
    write_targets(out, &exchange->api->setup);
    write_queues(out, exchange->api);
    exchange_reply(exchange, 200, "text/plain; version=0.0.4; charset=utf-8");
}
