/* api/lists.c - the requests about many tasks. */
#include <sys/param.h>

#include "api/routes.h"
#include "api/tally.h"
#include "base/json.h"
#include "run/requests.h"

static void write_task(struct buffer *out, const struct exchange *exchange, const struct task *task)
{
    task_write_under(out, task, TASK_WHOLE, &exchange->api->setup.settings->catalog);
    if (exchange->all_tenants) {
        buffer_truncate(out, out->size - 1);
        json_put_text(out, "tenant", task->tenant);
        buffer_add_char(out, '}');
    }
}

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
        write_task(out, exchange, page->tasks[i]);
    }
    if (page->more && page->count > 0) {
        const struct task *last = page->tasks[page->count - 1];

        buffer_add_string(out, "],\"next\":\"");
        cursor_write(out, last->created_at, last->id);
        if (exchange->all_tenants)
            cursor_add_tenant(out, last->tenant);
        buffer_add_char(out, '"');
    } else {
        buffer_add_string(out, "],\"next\":null");
    }
    if (page->matches >= 0)
        json_put_integer(out, "count", MIN(page->matches, FILTER_MAX_COUNT));
    if (page->matches > FILTER_MAX_COUNT)
        json_put_bool(out, "count_capped", true);
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}

void handle_list(struct exchange *exchange, const struct arguments *arguments)
{
    struct filter filter = arguments->query.filter;

    filter.tenant = exchange_scope(exchange);
    run_list(exchange->api->intake, &filter, on_page, exchange);
}

static void write_tally(struct buffer *out, const struct exchange *exchange, const struct tally *tally)
{
    const struct catalog *catalog = &exchange->api->setup.settings->catalog;
    const char *word = filter_target_word(tally->kind);

    buffer_add_char(out, '{');
    json_put_text(out, "tenant", exchange->all_tenants ? tally->tenant : NULL);
    json_put_text(out, "kind", tally->kind);
    if (*tally->target != '\0')
        json_put_text(out, word ? word : "to", tally->target);
    json_put_text(out, "state", state_name(tally->state));
    json_put_text(out, "reason", tally->reason);
    json_put_integer(out, "count", tally->count);
    json_put_integer(out, "needs_person", tally_needs_person(tally, catalog));
    if (!tally_is_configured(tally, catalog))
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
    run_summary(exchange->api->intake, exchange_scope(exchange), on_summary, exchange);
}
