#include "api/target_metrics.h"

#include <stdlib.h>
#include <sys/param.h>

#include "api/metric_text.h"
#include "base/memory.h"
#include "schedule/lane.h"

/* Of each kind. The rest are summed under OTHERS, which no target can be called. */
enum { MOST_NAMED = 100, MOST_IN_A_GAUGE = 500 };
#define OTHERS "(others)"

/* One kind's targets. Which are named follows from the settings alone, so that no counter moves between
 * series. */
struct lot {
    const struct target *targets;
    size_t count;
    bool *is_named;
    struct target_counters others;
    struct segment *segment;
};

static bool takes_orders(const struct target *target)
{
    return target->supplier != NULL && target->supplier->contract == CONTRACT_ORDER;
}

static void add_counters(struct target_counters *sum, const struct target_counters *counters)
{
    for (size_t i = 0; i < OUTCOMES; i++)
        sum->outcomes[i] += counters->outcomes[i];
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++)
        sum->calls.counts[i] += counters->calls.counts[i];
    sum->calls.sum += counters->calls.sum;
}

/* Suppliers of orders come before webhooks, of which there may be thousands. */
static void choose_named(struct lot *lot)
{
    size_t orders = 0, room = MOST_NAMED;

    for (size_t i = 0; i < lot->count; i++)
        orders += takes_orders(&lot->targets[i]);
    orders = MIN(orders, room);
    room -= orders;
    lot->is_named = memory_new(lot->count, sizeof *lot->is_named);
    for (size_t i = 0; i < lot->count; i++) {
        size_t *left = takes_orders(&lot->targets[i]) ? &orders : &room;

        lot->is_named[i] = *left > 0;
        *left -= lot->is_named[i];
        if (!lot->is_named[i])
            add_counters(&lot->others, &lot->targets[i].shared->counters);
    }
}

/* The settings allow only names that need no escaping here. */
static char *labels_of(const struct lot *lot, const char *name)
{
    const struct target *first = lot->targets;

    if (*name == '\0')
        return string_format("kind=\"%s\"", first->kind->name);
    return string_format("kind=\"%s\",%s=\"%s\"", first->kind->name, first->supplier ? "supplier" : "command",
                         name);
}

struct family {
    const char *name, *type, *help;
    bool suppliers_only;

    /* One of the two. */
    void (*write)(struct buffer *out, const char *labels, const struct target_counters *counters);
    unsigned (*gauge)(struct target_view view);
};

static void write_outcomes(struct buffer *out, const char *labels, const struct target_counters *counters)
{
    static const char *const names[OUTCOMES] = { "succeeded", "rejected", "failed", "cancelled", "unknown" };

    for (size_t i = 0; i < OUTCOMES; i++)
        buffer_printf(out, "taskwell_outcomes_total{%s,outcome=\"%s\"} %lld\n", labels, names[i],
                      (long long)counters->outcomes[i]);
}

static void write_calls(struct buffer *out, const char *labels, const struct target_counters *counters)
{
    metric_write_histogram(out, "call_duration_seconds", labels, &counters->calls);
}

static unsigned active_of(struct target_view view)
{
    return view.active;
}

static unsigned down_of(struct target_view view)
{
    return view.down[PURPOSE_SEND];
}

static unsigned paused_of(struct target_view view)
{
    return view.paused;
}

static void write_counters(struct buffer *out, const struct family *family, const struct lot *lot)
{
    for (size_t i = 0; i <= lot->count; i++) {
        bool is_rest = i == lot->count;

        if (is_rest ? lot->count > MOST_NAMED : lot->is_named[i]) {
            char *labels = labels_of(lot, is_rest ? OTHERS : lot->targets[i].name);

            family->write(out, labels, is_rest ? &lot->others : &lot->targets[i].shared->counters);
            free(labels);
        }
    }
}

static void write_sample(struct buffer *out, const struct family *family, const struct lot *lot,
                         const char *name, unsigned value)
{
    char *labels = labels_of(lot, name);

    buffer_printf(out, "taskwell_%s{%s} %u\n", family->name, labels, value);
    free(labels);
}

/* A gauge names any target for as long as it is not 0. */
static void write_gauges(struct buffer *out, const struct family *family, const struct lot *lot)
{
    size_t room = MOST_IN_A_GAUGE - MOST_NAMED;
    unsigned rest = 0;

    for (size_t i = 0; i < lot->count; i++) {
        unsigned value = family->gauge(target_view(&lot->targets[i], lot->segment));

        if (lot->is_named[i] || (value > 0 && room > 0)) {
            write_sample(out, family, lot, lot->targets[i].name, value);
            room -= !lot->is_named[i];
        } else {
            rest += value;
        }
    }
    if (rest > 0)
        write_sample(out, family, lot, OTHERS, rest);
}

static void write_needing_person(struct buffer *out, const struct api *api)
{
    segment_lock(api->setup.segment);
    const struct counted_suppliers counted = api->counters->needing_person;
    segment_unlock(api->setup.segment);

    metric_describe(out, "supplier_needing_person", "gauge",
                    "A supplier's tasks that only a person can resolve.");
    for (size_t i = 0; i < MIN(counted.count, SUPPLIERS_COUNTED); i++) {
        buffer_add_string(out, "taskwell_supplier_needing_person{kind=\"deliver\",");
        metric_add_label(out, "supplier", counted.items[i].name);
        buffer_printf(out, "} %lld\n", (long long)counted.items[i].tasks);
    }
}

void target_metrics_write(struct buffer *out, const struct api *api)
{
    static const struct family families[] = {
        { "outcomes_total", "counter", "Tasks that this daemon finished, or parked as Unknown.", false,
          .write = write_outcomes },
        { "supplier_active", "gauge", "Slots that a supplier's tasks hold.", true, .gauge = active_of },
        { "supplier_down", "gauge", "1 while a supplier's sends are only probes.", true, .gauge = down_of },
        { "supplier_paused", "gauge", "1 while a supplier is paused.", true, .gauge = paused_of },
        { "call_duration_seconds", "histogram", "Time for one call to a supplier.", true,
          .write = write_calls },
    };
    size_t count, lot_count = 0;
    const struct target *targets = lane_table_targets(runner_lanes(api->setup.runner), &count);
    struct lot *lots = NULL;

    for (size_t i = 0; i < count; i++) {
        if (i == 0 || targets[i].kind != targets[i - 1].kind) {
            lots = memory_resize(lots, lot_count + 1, sizeof *lots);
            lots[lot_count++] = (struct lot){ &targets[i], .segment = api->setup.segment };
        }
        lots[lot_count - 1].count++;
    }
    for (size_t i = 0; i < lot_count; i++)
        choose_named(&lots[i]);
    for (const struct family *family = families; family < families + COUNT_OF(families); family++) {
        metric_describe(out, family->name, family->type, family->help);
        for (size_t i = 0; i < lot_count; i++)
            if (lots[i].targets->supplier != NULL || !family->suppliers_only)
                (family->write ? write_counters : write_gauges)(out, family, &lots[i]);
    }
    write_needing_person(out, api);
    while (lot_count > 0)
        free(lots[--lot_count].is_named);
    free(lots);
}
