/* api/metrics.c - the figures in shared memory, in Prometheus's text format. */
#include <sys/param.h>

#include "api/metric_text.h"
#include "api/routes.h"
#include "api/target_metrics.h"
#include "base/version.h"
#include "schedule/lane.h"
#include "shm/slots.h"
#include "shm/workers.h"

static void write_single(struct buffer *out, const char *name, const char *type, const char *help,
                         double value)
{
    metric_describe(out, name, type, help);
    buffer_printf(out, "taskwell_%s %.15g\n", name, value);
}

static void write_requests(struct buffer *out, const struct counters *counters)
{
    metric_describe(out, "http_requests_total", "counter", "Requests answered, by HTTP status.");
    for (int status = 0; status < COUNTED_STATUSES; status++)
        if (counters->requests[status] > 0 || status == 200 || status == 202 || status == 503)
            buffer_printf(out, "taskwell_http_requests_total{status=\"%d\"} %lld\n", status,
                          (long long)counters->requests[status]);

    metric_describe(out, "refusals_total", "counter", "Requests answered with 503, by code.");
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        buffer_printf(out, "taskwell_refusals_total{code=\"%s\"} %lld\n", refusal_codes[i],
                      (long long)counters->refusals[i]);
}

static void write_daemon(struct buffer *out, const struct api *api)
{
    const struct counters *counters = api->counters;
    struct worker_view workers[WORKERS_MAX];
    int64_t newest_lease;

    metric_describe(out, "build_info", "gauge", "The version that is running.");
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
                 metric_seconds(counters->oldest_due_age));
    write_single(out, "tasks_unknown", "gauge", "Unknown tasks in the database.", (double)counters->unknown);
    write_single(out, "tasks_needing_person", "gauge", "Unknown tasks that only a person can resolve.",
                 (double)counters->needs_person);
    write_single(out, "counts_age_seconds", "gauge", "How long ago the tasks in the database were counted.",
                 metric_seconds(clock_monotonic() - counters->counted_at));
    metric_describe(out, "commit_duration_seconds", "histogram", "Time to commit a group of writes.");
    metric_write_histogram(out, "commit_duration_seconds", "", &counters->commits);
}

/* `state` may be NULL. */
static void write_queue_sample(struct buffer *out, const char *name, const struct counted_queue *queue,
                               const char *state, double value)
{
    buffer_printf(out, "taskwell_%s{", name);
    metric_add_label(out, "tenant", queue->tenant);
    metric_add_label(out, ",queue", queue->name);
    if (state != NULL)
        metric_add_label(out, ",state", state);
    buffer_printf(out, "} %.15g\n", value);
}

static void write_queues(struct buffer *out, const struct api *api)
{
    segment_lock(api->setup.segment);
    const struct counted_queues counted = api->counters->queues;
    segment_unlock(api->setup.segment);

    const struct counted_queue *queue, *end = counted.items + MIN(counted.count, QUEUES_COUNTED);
    metric_describe(out, "queue_jobs", "gauge",
                    "Open jobs of the fullest queues. The ready are among the queued.");
    for (queue = counted.items; queue < end; queue++) {
        write_queue_sample(out, "queue_jobs", queue, "queued", (double)queue->figures.queued);
        write_queue_sample(out, "queue_jobs", queue, "ready", (double)queue->figures.ready);
        write_queue_sample(out, "queue_jobs", queue, "running", (double)queue->figures.running);
        write_queue_sample(out, "queue_jobs", queue, "unknown", (double)queue->figures.unknown);
    }
    metric_describe(out, "queue_oldest_job_age_seconds", "gauge",
                    "How long a queue's oldest ready job has been due.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_oldest_job_age_seconds", queue, NULL,
                           metric_seconds(queue->figures.oldest_age));
    metric_describe(out, "queue_workers", "gauge",
                    "Workers that hold a queue's jobs, or have asked for some lately.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_workers", queue, NULL, (double)queue->figures.workers);
    metric_describe(out, "queue_paused", "gauge", "1 while a queue is paused.");
    for (queue = counted.items; queue < end; queue++)
        write_queue_sample(out, "queue_paused", queue, NULL, queue->figures.paused);
}

/* Totals only: there may be any number of endpoints. */
static void write_endpoints(struct buffer *out, const struct api *api)
{
    double most = (double)api->setup.settings->server.max_endpoint_calls;
    const struct target *all = lane_table_target(runner_lanes(api->setup.runner), kind_webhook.name, "");

    write_single(out, "endpoint_calls_active", "gauge", "Deliveries to endpoints that run now.",
                 most - slots_free(segment_annex(api->setup.segment, ANNEX_FOR_ENDPOINTS)));
    write_single(out, "endpoint_calls_max", "gauge", "The setting max_endpoint_calls.", most);
    write_single(out, "endpoints_disabled_total", "counter", "Endpoints that this daemon disabled.",
                 (double)api->counters->endpoints_disabled);
    metric_describe(out, "endpoint_call_duration_seconds", "histogram", "Time for one call to an endpoint.");
    metric_write_histogram(out, "endpoint_call_duration_seconds", "", &all->shared->counters.calls);
}

void handle_metrics(struct exchange *exchange, const struct arguments *arguments)
{
    struct buffer *out = exchange_body(exchange);

    (void)arguments;
    write_requests(out, exchange->api->counters);
    write_daemon(out, exchange->api);
    target_metrics_write(out, exchange->api);
    write_queues(out, exchange->api);
    write_endpoints(out, exchange->api);
    exchange_reply(exchange, 200, "text/plain; version=0.0.4; charset=utf-8");
}
