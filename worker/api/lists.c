/* api/lists.c - the requests about many tasks. */
#include "api/routes.h"
#include "base/json.h"
#include "run/requests.h"
#include "schedule/lane.h"

static void on_page(void *arg, const struct problem *problem, const struct page *page)
{
    struct exchange *exchange = arg;
    struct buffer *out = exchange_body(exchange);

    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(out, "{\"tasks\":[");
    for (size_t i = 0; i < page->count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        task_write_under(out, page->tasks[i], TASK_WHOLE, &exchange->api->setup.settings->catalog);
    }
    if (page->more && page->count > 0) {
        const struct task *last = page->tasks[page->count - 1];

        buffer_add_string(out, "],\"next\":\"");
        cursor_write(out, last->created_at, last->id);
        buffer_add_string(out, "\"}");
    } else {
        buffer_add_string(out, "],\"next\":null}");
    }
    exchange_reply_json(exchange, 200);
}

void handle_list(struct exchange *exchange, const struct arguments *arguments)
{
    struct filter filter = arguments->query.filter;

    filter.tenant = exchange->tenant;
    run_list(exchange->api->intake, &filter, on_page, exchange);
}

static void write_tally(struct buffer *out, const struct exchange *exchange, const struct tally *tally)
{
    const struct kind *kind = kind_named(span_of(tally->kind));
    bool configured = lane_table_find(runner_lanes(exchange->api->setup.runner), exchange->tenant,
                                      tally->kind, tally->target) != NULL &&
                      !span_is(span_of(tally->reason), REASON_NOT_CONFIGURED);

    buffer_add_char(out, '{');
    json_put_text(out, "kind", tally->kind);
    if (*tally->target != '\0')
        json_put_text(out, kind != NULL && kind->target == TARGET_COMMAND ? "command" : "to", tally->target);
    json_put_text(out, "state", state_name(tally->state));
    json_put_text(out, "reason", tally->reason);
    json_put_integer(out, "count", tally->count);
    json_put_integer(out, "needs_person",
                     !configured && tally->state == STATE_UNKNOWN ? tally->count : tally->needs_person);
    if (!configured)
        json_put_bool(out, "configured", false);
    buffer_add_char(out, '}');
}

static void on_summary(void *arg, const struct problem *problem, const struct tally *tallies, size_t count)
{
    struct exchange *exchange = arg;
    struct buffer *out = exchange_body(exchange);

    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(out, "{\"open\":[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        write_tally(out, exchange, &tallies[i]);
    }
    buffer_add_string(out, "]}");
    exchange_reply_json(exchange, 200);
}

void handle_summary(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    run_summary(exchange->api->intake, exchange->tenant, on_summary, exchange);
}
