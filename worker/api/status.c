/* api/status.c - how this daemon is, from shared memory. None of it needs the store. */
#include <stdlib.h>
#include <string.h>

#include "api/access.h"
#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/version.h"
#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"
#include "task/permit.h"

void handle_health(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    buffer_add_string(exchange_body(exchange), "{\"status\":\"ok\"}");
    exchange_reply_json(exchange, 200);
}

void handle_readiness(struct exchange *exchange, const struct arguments *arguments)
{
    static const struct problem stopping = { 503, "stopping", NULL, "the daemon is stopping" };
    static const struct problem cut_off = { 503, "store_unavailable", NULL, "the database is out of reach" };

    if (exchange->api->stopping)
        exchange_refuse(exchange, &stopping);
    else if (!run_is_ready(exchange->api->setup.runner))
        exchange_refuse(exchange, &cut_off);
    else
        handle_health(exchange, arguments);
}

static void open_array(struct buffer *out, const char *name)
{
    json_add_name(out, name);
    buffer_add_char(out, '[');
}

static void open_element(struct buffer *out)
{
    buffer_add_string(out, out->bytes[out->size - 1] == '[' ? "{" : ",{");
}

static void write_workers(struct buffer *out, struct segment *segment)
{
    struct worker_view seats[WORKERS_MAX];
    int64_t newest_lease;
    size_t count = worker_entries_list(segment, seats, &newest_lease);

    open_array(out, "workers");
    for (size_t i = 0; i < count; i++) {
        if (seats[i].pid <= 0)
            continue;
        open_element(out);
        json_put_integer(out, "pid", seats[i].pid);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

/* `only` is the tenant whose part is shown, or NULL for everything. */
static void write_slots(struct buffer *out, const struct api_setup *setup, const char *only)
{
    struct slot_view *slots = memory_new((size_t)setup->settings->server.max_active, sizeof *slots);
    size_t count = slots_list(setup->segment, slots);

    json_put_integer(out, "active", (int64_t)count);
    json_put_integer(out, "max_active", setup->settings->server.max_active);
    open_array(out, "slots");
    for (size_t i = 0; i < count; i++) {
        if (only != NULL && strcmp(slots[i].tenant, only) != 0)
            continue;
        open_element(out);
        json_put_text(out, "id", slots[i].id);
        json_put_text(out, "tenant", slots[i].tenant);
        json_put_integer(out, "pid", slots[i].pid);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
    free(slots);
}

static void write_suppliers(struct buffer *out, const struct api_setup *setup, const char *only)
{
    open_array(out, "suppliers");
    for (size_t i = 0; i < setup->settings->catalog.supplier_count; i++) {
        const struct supplier *supplier = &setup->settings->catalog.suppliers[i];
        struct lane_view view = { 0 };

        if (only != NULL && catalog_supplier_for(&setup->settings->catalog, only, supplier->name) == NULL)
            continue;
        char *name = string_format("deliver/%s", supplier->name);
        int lane = lanes_find(setup->segment, name);
        free(name);
        if (lane != LANE_NONE)
            lanes_view(setup->segment, lane, &view);

        open_element(out);
        json_put_text(out, "name", supplier->name);
        json_put_integer(out, "active", view.active);
        json_put_integer(out, "max_concurrent", supplier->max_concurrent);
        json_put_bool(out, "paused", supplier->paused);
        json_put_bool(out, "down", view.down);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_totals(struct buffer *out, struct segment *segment)
{
    int64_t succeeded = 0, failed = 0, cancelled = 0, unknown = 0;
    struct lane_view view;

    for (int lane = 0; lanes_view(segment, lane, &view); lane++) {
        const struct lane_counters *counters = counters_of_lane(segment, lane);

        succeeded += counters->succeeded;
        failed += counters->failed + counters->rejected;
        cancelled += counters->cancelled;
        unknown += counters->unknown;
    }
    json_add_name(out, "finished");
    buffer_add_char(out, '{');
    json_put_integer(out, "succeeded", succeeded);
    json_put_integer(out, "failed", failed);
    json_put_integer(out, "cancelled", cancelled);
    json_put_integer(out, "unknown", unknown);
    buffer_add_char(out, '}');
}

void handle_status(struct exchange *exchange, const struct arguments *arguments)
{
    const struct api_setup *setup = &exchange->api->setup;
    const char *only = access_is_admin(setup->settings, exchange->caller) ? NULL : exchange->caller->name;
    struct buffer *out = exchange_body(exchange);

    (void)arguments;
    buffer_add_char(out, '{');
    json_put_text(out, "version", TASKWELL_VERSION);
    write_slots(out, setup, only);
    write_workers(out, setup->segment);
    write_suppliers(out, setup, only);
    if (only == NULL)
        write_totals(out, setup->segment);
    buffer_add_char(out, '}');
    exchange_reply_json(exchange, 200);
}
