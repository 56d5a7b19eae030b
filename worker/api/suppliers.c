/* api/suppliers.c - how each supplier stands, and pausing suppliers and commands. */
#include <stdlib.h>
#include <string.h>

#include "api/access.h"
#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "run/requests.h"
#include "schedule/lane.h"

struct open_tasks {
    int64_t count, needs_person;
};

/* An admin who names no tenant is shown all of them. */
struct inquiry {
    struct exchange *exchange;
    bool is_for_all;
};

static void write_supplier(struct buffer *out, struct segment *segment, const struct target *target,
                           const struct open_tasks *open)
{
    struct target_view view = target_view(target, segment);

    json_open_element(out);
    json_put_text(out, "name", target->name);
    json_put_text(out, "contract", target->supplier->contract == CONTRACT_ORDER ? "order" : "webhook");
    json_put_bool(out, "paused", view.paused);
    json_add_name(out, "health");
    buffer_add_char(out, '{');
    json_put_text(out, "sends", view.down[PURPOSE_SEND] ? "down" : "up");
    json_put_text(out, "queries", view.down[PURPOSE_QUERY] ? "down" : "up");
    json_put_bool(out, "ailing", view.ailing);
    buffer_add_char(out, '}');
    json_put_integer(out, "active", view.active);
    json_put_integer(out, "open", open->count);
    json_put_integer(out, "needs_person", open->needs_person);
    buffer_add_char(out, '}');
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
            open[target - targets].needs_person += tally->needs_person;
        }
    }
    buffer_add_string(out, "{\"suppliers\":[");
    for (size_t i = 0; i < count; i++)
        if (targets[i].supplier != NULL &&
            (inquiry->is_for_all ||
             catalog_supplier_for(&setup->settings->catalog, exchange->tenant, targets[i].name)))
            write_supplier(out, setup->segment, &targets[i], &open[i]);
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
    inquiry->is_for_all =
        arguments->query.tenant == NULL && access_is_admin(exchange->api->setup.settings, exchange->caller);
    run_summary(exchange->api->intake, inquiry->is_for_all ? NULL : exchange->tenant, on_counted, inquiry);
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
