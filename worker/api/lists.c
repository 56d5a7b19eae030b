/* api/lists.c - the requests about many tasks. */
#include <string.h>

#include "api/routes.h"
#include "base/json.h"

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
        task_write(out, page->tasks[i], TASK_WHOLE);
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

    filter.tenant = exchange->tenant->name;
    run_list(exchange->api->setup.runner, &filter, on_page, exchange);
}

static void write_tally(struct buffer *out, const struct settings *settings, const struct tally *tally)
{
    struct lane_name lane = lane_name_of(tally->lane);

    buffer_add_string(out, "{\"kind\":");
    json_add_string(out, lane.kind);
    json_put_text(out, "to", lane.supplier);
    json_put_text(out, "command", lane.command);
    json_put_text(out, "state", state_name(tally->state));
    json_put_text(out, "reason", tally->reason != NULL && *tally->reason != '\0' ? tally->reason : NULL);
    json_put_integer(out, "count", tally->count);
    json_put_integer(out, "needs_person", tally->needs_person);
    if ((lane.supplier != NULL && catalog_supplier(&settings->catalog, lane.supplier) == NULL) ||
        (lane.command != NULL && catalog_command(&settings->catalog, lane.command) == NULL))
        json_put_bool(out, "configured", false);
    buffer_add_char(out, '}');
}

struct lane_name lane_name_of(const char *lane)
{
    struct lane_name name = { .kind = { lane, strcspn(lane, "/") } };

    if (lane[name.kind.size] == '/')
        *(span_is(name.kind, "command") ? &name.command : &name.supplier) = lane + name.kind.size + 1;
    return name;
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
        write_tally(out, exchange->api->setup.settings, &tallies[i]);
    }
    buffer_add_string(out, "]}");
    exchange_reply_json(exchange, 200);
}

void handle_summary(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    run_summary(exchange->api->setup.runner, exchange->tenant->name, on_summary, exchange);
}
