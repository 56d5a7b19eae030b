/* api/suppliers.c - how each supplier stands, and pausing suppliers and commands. */
#include <stdlib.h>
#include <string.h>

#include "api/health.h"
#include "api/routes.h"
#include "api/tally.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "run/requests.h"
#include "schedule/lane.h"

struct open_tasks {
    int64_t count, needs_person;
};

struct inquiry {
    struct exchange *exchange;
    const char *tenant; /* NULL for all */
};

static void write_supplier(struct buffer *out, struct segment *segment, const struct target *target,
                           const struct open_tasks *open)
{
    struct target_view view = target_view(target, segment);
    enum standing sends = health_of(target, segment, PURPOSE_SEND);
    enum standing queries = health_of(target, segment, PURPOSE_QUERY);

    json_open_element(out);
    json_put_text(out, "name", target->name);
    json_put_text(out, "contract", target->supplier->contract == CONTRACT_ORDER ? "order" : "webhook");
    json_put_bool(out, "paused", view.paused);
    json_put_bool(out, "can_query", target->supplier->query_url != NULL);
    json_add_name(out, "health");
    buffer_add_char(out, '{');
    json_put_text(out, "sends", standing_name(sends));
    json_put_text(out, "queries", standing_name(queries));
    json_put_bool(out, "ailing", health_is_ailing(target, segment));
    buffer_add_char(out, '}');
    json_put_integer(out, "active", view.active);
    json_put_integer(out, "open", open->count);
    json_put_integer(out, "needs_person", open->needs_person);
    buffer_add_char(out, '}');
}

static bool is_shown(const struct inquiry *inquiry, const char *supplier)
{
    const struct catalog *catalog = &inquiry->exchange->api->setup.settings->catalog;

    return inquiry->tenant ? catalog_supplier_for(catalog, inquiry->tenant, supplier)
                           : catalog_supplier(catalog, supplier);
}

static int compare_targets(const void *one, const void *other)
{
    return strcmp(((const struct tally *)one)->target, ((const struct tally *)other)->target);
}

/* Those that have open tasks, and that the settings no longer have or allow. */
static void write_missing(struct buffer *out, const struct inquiry *inquiry, const struct tally *tallies,
                          size_t tally_count)
{
    struct tally *missing = memory_new(tally_count + 1, sizeof *missing);
    struct open_tasks open = { 0 };
    size_t count = 0;

    for (const struct tally *tally = tallies; tally < tallies + tally_count; tally++)
        if (strcmp(tally->kind, kind_deliver.name) == 0 && !is_shown(inquiry, tally->target))
            missing[count++] = *tally;
    qsort(missing, count, sizeof *missing, compare_targets);
    for (size_t i = 0; i < count; i++) {
        open.count += missing[i].count;
        open.needs_person +=
            tally_needs_person(&missing[i], &inquiry->exchange->api->setup.settings->catalog);
        if (i + 1 < count && compare_targets(&missing[i], &missing[i + 1]) == 0)
            continue;
        json_open_element(out);
        json_put_text(out, "name", missing[i].target);
        json_put_bool(out, "configured", false);
        json_put_integer(out, "open", open.count);
        json_put_integer(out, "needs_person", open.needs_person);
        buffer_add_char(out, '}');
        open = (struct open_tasks){ 0 };
    }
    free(missing);
}

static void reply_with_suppliers(const struct inquiry *inquiry, const struct tally *tallies,
                                 size_t tally_count)
{
    struct exchange *exchange = inquiry->exchange;
    const struct api_setup *setup = &exchange->api->setup;
    struct lane_table *lanes = runner_lanes(setup->runner);
    struct buffer *out = exchange_body(exchange);
    size_t count;
    const struct target *targets = lane_table_targets(lanes, &count);
    struct open_tasks *open = memory_new(count, sizeof *open);

    for (const struct tally *tally = tallies; tally < tallies + tally_count; tally++) {
        const struct target *target = lane_table_target(lanes, tally->kind, tally->target);

        if (target != NULL) {
            open[target - targets].count += tally->count;
            open[target - targets].needs_person += tally_needs_person(tally, &setup->settings->catalog);
        }
    }
    buffer_add_string(out, "{\"suppliers\":[");
    for (size_t i = 0; i < count; i++)
        if (targets[i].supplier != NULL && is_shown(inquiry, targets[i].name))
            write_supplier(out, setup->segment, &targets[i], &open[i]);
    write_missing(out, inquiry, tallies, tally_count);
    buffer_add_string(out, "]}");
    free(open);
    exchange_reply_json(exchange, 200);
}

static void on_counted(void *arg, const struct problem *problem, const struct tally *tallies, size_t count)
{
    struct inquiry *inquiry = arg;

    if (problem != NULL)
        exchange_refuse(inquiry->exchange, problem);
    else
        reply_with_suppliers(inquiry, tallies, count);
    free(inquiry);
}

void handle_suppliers(struct exchange *exchange, const struct arguments *arguments)
{
    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);

    inquiry->exchange = exchange;
    inquiry->tenant = exchange_widest_scope(exchange, &arguments->query);
    run_summary(exchange->api->intake, inquiry->tenant, on_counted, inquiry);
}

static void on_paused(void *arg, const struct problem *problem, const struct target *target)
{
    struct exchange *exchange = arg;
    struct buffer *out = exchange_body(exchange);

    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_char(out, '{');
    json_put_text(out, "name", target->name);
    json_put_bool(out, "paused", target_is_paused(target));
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}

static void set_paused(struct exchange *exchange, const struct kind *kind, struct span name, bool paused)
{
    struct target *target =
        utf8_is_text(name) ? lane_table_target(runner_lanes(exchange->api->setup.runner), kind->name, name.at)
                           : NULL;
    struct problem problem;

    if (target != NULL) {
        run_pause(exchange->api->intake, target, paused, on_paused, exchange);
        return;
    }
    problem_set(&problem, 404, "not_found", "%s \"%.80s\" is not configured",
                kind->target == TARGET_SUPPLIER ? "supplier" : "command", name.at);
    exchange_refuse(exchange, &problem);
}

void handle_pause_supplier(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, &kind_deliver, arguments->segment, true);
}

void handle_resume_supplier(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, &kind_deliver, arguments->segment, false);
}

void handle_pause_command(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, &kind_command, arguments->segment, true);
}

void handle_resume_command(struct exchange *exchange, const struct arguments *arguments)
{
    set_paused(exchange, &kind_command, arguments->segment, false);
}
