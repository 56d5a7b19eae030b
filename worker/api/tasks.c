/* api/tasks.c - the requests about one task. */
#include <string.h>

#include "api/resolution.h"
#include "api/routes.h"
#include "base/percent.h"
#include "run/requests.h"
#include "run/submit.h"
#include "task/delivery/callback.h"
#include "task/permit.h"
#include "task/traceparent.h"

static void add_location(struct exchange *exchange, const struct task *task)
{
    struct buffer *headers = exchange_headers(exchange);

    buffer_add_string(headers, "Location: /tasks/");
    percent_encode(headers, task->id, fits_url);
    if (strcmp(exchange->tenant, exchange->caller->name) != 0) {
        buffer_add_string(headers, "?tenant=");
        percent_encode(headers, exchange->tenant, fits_url);
    }
    buffer_add_string(headers, "\r\n");
}

static void on_answer(void *arg, const struct answer *answer)
{
    struct exchange *exchange = arg;

    if (answer->problem != NULL) {
        exchange_refuse(exchange, answer->problem);
        return;
    }
    if (answer->created)
        add_location(exchange, answer->task);
    task_write_under(exchange_body(exchange), answer->task, TASK_WHOLE,
                     &exchange->api->setup.settings->catalog);
    exchange_reply_json(exchange, answer->created ? 202 : 200);
}

static void on_client_gone(void *arg)
{
    struct exchange *exchange = arg;

    run_stop_waiting(exchange->api->intake, exchange);
}

/* A wait is only a preference: with too many of them, the answer comes at once. */
static struct task_request request_for(struct exchange *exchange, const char *id)
{
    usec wait = prefer_wait(span_of(exchange->request->prefer));

    if (wait > 0 && !http_hold(exchange->api->server, exchange->request, on_client_gone, exchange))
        wait = 0;
    return (struct task_request){ exchange->tenant, id, wait, on_answer, exchange };
}

/* False, having replied, if the path names what no task can be called. */
static bool request_named(struct exchange *exchange, struct span id, struct task_request *request)
{
    struct problem problem;

    if (!draft_check_id(id, DRAFT_STORED, &problem)) {
        problem_set(&problem, 404, "not_found", "no task can have this id: %s", problem.detail);
        exchange_refuse(exchange, &problem);
        return false;
    }
    *request = request_for(exchange, id.at);
    return true;
}

struct task *permitted_task(const struct exchange *exchange, struct span source, struct problem *problem,
                            char **bad_id)
{
    struct task *task = task_new(exchange->tenant, source, DRAFT_NEW, exchange->request_id, problem, bad_id);

    if (task != NULL && task->traceparent == NULL)
        task->traceparent = string_copy(traceparent_checked(exchange->request->traceparent));
    if (task != NULL)
        callback_prepare(&exchange->api->setup.settings->catalog, task);
    if (task == NULL || permit_task(&exchange->api->setup.settings->catalog, task, problem))
        return task;
    if (bad_id != NULL)
        *bad_id = string_copy(task->id);
    task_free(task);
    return NULL;
}

void submit_draft(struct exchange *exchange, struct span source, bool queue_when_full)
{
    struct problem problem;
    struct task *task = permitted_task(exchange, source, &problem, NULL);

    if (task == NULL) {
        exchange_refuse(exchange, &problem);
        return;
    }
    struct task_request request = request_for(exchange, NULL);
    run_submit(exchange->api->intake, &request, task, queue_when_full ? WHEN_FULL_QUEUE : WHEN_FULL_REFUSE);
}

void handle_submit(struct exchange *exchange, const struct arguments *arguments)
{
    submit_draft(exchange, exchange->request->body, arguments->query.queue_when_full);
}

void handle_read(struct exchange *exchange, const struct arguments *arguments)
{
    struct task_request request;

    if (request_named(exchange, arguments->segment, &request))
        run_read(exchange->api->intake, &request);
}

void handle_cancel(struct exchange *exchange, const struct arguments *arguments)
{
    struct task_request request;

    if (request_named(exchange, arguments->segment, &request))
        run_cancel(exchange->api->intake, &request);
}

void handle_resolve(struct exchange *exchange, const struct arguments *arguments)
{
    struct task_request request;
    struct resolution resolution;
    struct problem problem;

    if (!resolution_parse(&resolution, exchange->request->body, &problem)) {
        exchange_refuse(exchange, &problem);
    } else if (request_named(exchange, arguments->segment, &request)) {
        resolution.actor = exchange->caller->name;
        run_resolve(exchange->api->intake, &request, &resolution);
    }
    resolution_free(&resolution);
}

void handle_retry(struct exchange *exchange, const struct arguments *arguments)
{
    struct task_request request;

    if (request_named(exchange, arguments->segment, &request))
        run_retry(exchange->api->intake, &request, exchange->request_id,
                  resolution_is_forced(exchange->request->body));
}
