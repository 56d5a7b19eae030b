/* api/queues.c - the requests of users' workers, and those about their queues. */
#include <stdlib.h>

#include "api/job_bodies.h"
#include "api/routes.h"
#include "base/memory.h"
#include "run/jobs/requests.h"

/* False, having replied, if the path names what no queue can be called. */
static bool names_queue(struct exchange *exchange, struct span name)
{
    struct problem problem;

    if (draft_check_queue(name, &problem))
        return true;
    problem_set(&problem, 400, "invalid_request",
                "a queue's name has 1 to %d letters, digits, dots, dashes or underscores", DRAFT_MAX_QUEUE);
    exchange_refuse(exchange, &problem);
    return false;
}

/* ---- take */

struct open_take {
    struct exchange *exchange;
    struct take *take;
};

static void on_taken(void *arg, const struct problem *problem, struct span jobs)
{
    struct exchange *exchange = ((struct open_take *)arg)->exchange;
    struct buffer *out = exchange_body(exchange);

    free(arg);
    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(out, "{\"jobs\":");
    buffer_add_span(out, jobs);
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}

static void on_taker_gone(void *arg)
{
    take_abandon(((struct open_take *)arg)->take);
}

/* Even a take that does not wait is watched, since a caller that has hung up must get no job. */
static void begin_take(struct exchange *exchange, const char *queue, const struct take_body *body)
{
    struct open_take *open = memory_new(1, sizeof *open);
    bool is_held = http_hold(exchange->api->server, exchange->request, on_taker_gone, open);
    struct take_request request = { .tenant = exchange->tenant,
                                    .queue = queue,
                                    .worker = body->worker,
                                    .id = body->id,
                                    .most = body->most,
                                    .lease = body->lease,
                                    .wait = is_held && body->most > 0
                                                ? prefer_wait(span_of(exchange->request->prefer))
                                                : 0,
                                    .answered = on_taken,
                                    .arg = open };

    open->exchange = exchange;
    struct take *take = run_take(exchange->api->intake, &request);
    if (take != NULL)
        open->take = take;
}

void handle_take(struct exchange *exchange, const struct arguments *arguments)
{
    struct take_body body;
    struct problem problem;

    if (!names_queue(exchange, arguments->segment))
        return;
    if (take_body_parse(&body, exchange->request->body, &problem))
        begin_take(exchange, arguments->segment.at, &body);
    else
        exchange_refuse(exchange, &problem);
    free(body.worker);
    free(body.id);
}

/* ---- report */

struct reporting {
    struct exchange *exchange;
    struct docket docket;
    struct words ids; /* that the cases borrow */
    char *queue;
};

static void reporting_free(struct reporting *reporting)
{
    for (size_t i = 0; i < reporting->docket.count; i++) {
        job_report_free(&reporting->docket.cases[i].report);
        free(reporting->docket.cases[i].problem);
    }
    words_free(&reporting->ids);
    free(reporting->docket.cases);
    free(reporting->queue);
    free(reporting);
}

static void on_report(void *arg, const char *id, struct job_report report, const struct problem *problem)
{
    struct reporting *reporting = arg;
    struct docket *docket = &reporting->docket;

    if ((docket->count & (docket->count + 1)) == 0)
        docket->cases = memory_resize(docket->cases, 2 * docket->count + 1, sizeof *docket->cases);

    struct job_case *job = &docket->cases[docket->count++];
    *job = (struct job_case){ .key.tenant = reporting->exchange->tenant,
                              .event = JOB_REPORTED,
                              .report = report };
    if (id != NULL) {
        words_add(&reporting->ids, span_of(id));
        job->key.id = reporting->ids.items[reporting->ids.count - 1];
    }
    if (problem != NULL)
        job_case_refuse(job, problem);
}

static void write_result(struct buffer *out, const struct job_case *job)
{
    json_open_element(out);
    json_put_text(out, "id", job->key.id);
    json_put_integer(out, "status", job->problem ? job->problem->status : 200);
    if (job->problem != NULL) {
        json_put_text(out, "code", job->problem->code);
        json_put_text(out, "detail", job->problem->detail);
    } else {
        json_put_bool(out, "cancel_requested", job->cancel_requested);
    }
    buffer_add_char(out, '}');
}

static void on_reported(void *arg, const struct problem *problem)
{
    struct reporting *reporting = arg;
    struct buffer *out = exchange_body(reporting->exchange);

    if (problem != NULL) {
        exchange_refuse(reporting->exchange, problem);
    } else {
        buffer_add_string(out, "{\"results\":[");
        for (size_t i = 0; i < reporting->docket.count; i++)
            write_result(out, &reporting->docket.cases[i]);
        buffer_add_string(out, "]}");
        exchange_reply_json(reporting->exchange, 200);
    }
    reporting_free(reporting);
}

void handle_report(struct exchange *exchange, const struct arguments *arguments)
{
    struct problem problem;

    if (!names_queue(exchange, arguments->segment))
        return;

    struct reporting *reporting = memory_new(1, sizeof *reporting);
    reporting->exchange = exchange;
    reporting->queue = span_copy(arguments->segment);
    reporting->docket = (struct docket){ .queue = reporting->queue, .done = on_reported, .arg = reporting };
    if (reports_parse(exchange->request->body, on_report, reporting, &problem))
        run_reports(exchange->api->intake, &reporting->docket);
    else
        on_reported(reporting, &problem);
}

/* ---- the queues */

static void write_queue(struct buffer *out, const struct queue_view *queue)
{
    json_open_element(out);
    json_put_text(out, "name", queue->name);
    json_put_bool(out, "paused", queue->figures.paused);
    json_put_integer(out, "queued", queue->figures.queued);
    json_put_integer(out, "ready", queue->figures.ready);
    json_put_integer(out, "running", queue->figures.running);
    json_put_integer(out, "unknown", queue->figures.unknown);
    json_put_integer(out, "oldest_age_ms", queue->figures.oldest_age / MILLISECOND);
    json_add_name(out, "workers");
    buffer_add_char(out, '[');
    for (size_t i = 0; i < queue->worker_count; i++) {
        json_open_element(out);
        json_put_text(out, "name", queue->workers[i].name);
        json_put_moment(out, "seen_at", queue->workers[i].seen_at);
        json_put_integer(out, "running", queue->workers[i].running);
        buffer_add_char(out, '}');
    }
    buffer_add_string(out, "]}");
}

static void on_listed(void *arg, const struct problem *problem, const struct queue_list *list)
{
    struct exchange *exchange = arg;
    struct buffer *out = exchange_body(exchange);

    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(out, "{\"queues\":[");
    for (size_t i = 0; i < list->count; i++)
        write_queue(out, &list->queues[i]);
    buffer_add_char(out, ']');
    json_put_bool(out, "complete", list->complete);
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}

void handle_queues(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    run_list_queues(exchange->api->intake, exchange->tenant, on_listed, exchange);
}

struct pausing {
    struct exchange *exchange;
    char *queue;
    bool paused;
};

static void on_paused(void *arg, const struct problem *problem)
{
    struct pausing *pausing = arg;
    struct buffer *out = exchange_body(pausing->exchange);

    if (problem != NULL) {
        exchange_refuse(pausing->exchange, problem);
    } else {
        buffer_add_char(out, '{');
        json_put_text(out, "name", pausing->queue);
        json_put_bool(out, "paused", pausing->paused);
        buffer_add_char(out, '}');
        exchange_reply_json(pausing->exchange, 200);
    }
    free(pausing->queue);
    free(pausing);
}

static void set_paused(struct exchange *exchange, struct span queue, bool paused)
{
    if (!names_queue(exchange, queue))
        return;

    struct pausing *pausing = memory_new(1, sizeof *pausing);
    *pausing = (struct pausing){ exchange, span_copy(queue), paused };
    run_pause_queue(exchange->api->intake, exchange->tenant, queue.at, paused, on_paused, pausing);
}

void handle_pause_queue(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, arguments->segment, true);
}

void handle_resume_queue(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, arguments->segment, false);
}
