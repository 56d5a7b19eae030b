#include "schedule/lane.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "shm/lanes.h"
#include "task/permit.h"

struct lane_table {
    const struct catalog *catalog;
    struct target *targets;
    size_t target_count;
    struct plan_tenant *tenants; /* as in the catalog, and then the stray one */
    void *lanes;                 /* a tree */
    struct lane stray;
};

static void add_target(struct lane_table *table, const struct kind *kind, const char *name)
{
    const struct supplier *supplier =
        kind->target == TARGET_SUPPLIER ? catalog_supplier(table->catalog, name) : NULL;
    const struct command *command =
        kind->target == TARGET_COMMAND ? catalog_command(table->catalog, name) : NULL;
    int64_t limit = supplier ? supplier->max_concurrent : command ? command->max_concurrent : 0;

    table->targets[table->target_count++] =
        (struct target){ .kind = kind, .name = name, .supplier = supplier, .plan.limit = (unsigned)limit };
}

static bool share_target(struct target *target, struct segment *segment, int64_t lease)
{
    const struct supplier *supplier = target->supplier;
    char *name = string_format("%s/%s", target->kind->name, target->name);

    segment_lock(segment);
    target->shared =
        targets_enter(segment, lease, string_hash(name), supplier ? supplier->spacing : 0, clock_monotonic());
    segment_unlock(segment);
    free(name);
    return target->shared != NULL;
}

struct lane_table *lane_table_new(const struct catalog *catalog, struct segment *segment, int64_t lease)
{
    struct lane_table *table = memory_new(1, sizeof *table);
    size_t room = catalog->supplier_count + catalog->command_count;

    for (const struct kind *const *kind = kinds; *kind != NULL; kind++)
        room++;
    table->catalog = catalog;
    table->targets = memory_new(room, sizeof *table->targets);
    table->tenants = memory_new(catalog->tenant_count + 1, sizeof *table->tenants);
    for (const struct kind *const *kind = kinds; *kind != NULL; kind++)
        for (size_t i = 0; kind_target(*kind, catalog, i) != NULL; i++)
            add_target(table, *kind, kind_target(*kind, catalog, i));
    for (size_t i = 0; i < table->target_count; i++) {
        if (!share_target(&table->targets[i], segment, lease)) {
            lane_table_free(table);
            return NULL;
        }
    }
    table->stray =
        (struct lane){ .tenant = "",
                       .is_stray = true,
                       .target = &table->targets[0],
                       .plan = { &table->tenants[catalog->tenant_count], &table->targets[0].plan } };
    return table;
}

static void free_lane(void *lane)
{
    free(((struct lane *)lane)->applicants);
    free(lane);
}

void lane_table_free(struct lane_table *table)
{
    tdestroy(table->lanes, free_lane);
    free(table->tenants);
    free(table->targets);
    free(table);
}

struct target *lane_table_targets(const struct lane_table *table, size_t *count)
{
    *count = table->target_count;
    return table->targets;
}

static size_t rank_of(const struct kind *kind)
{
    size_t rank = 0;

    while (kinds[rank] != kind)
        rank++;
    return rank;
}

static int compare_targets(const void *left, const void *right)
{
    const struct target *one = left, *other = right;

    if (one->kind != other->kind)
        return rank_of(one->kind) < rank_of(other->kind) ? -1 : 1;
    return strcmp(one->name, other->name);
}

struct target *lane_table_target(const struct lane_table *table, const char *kind, const char *name)
{
    struct target wanted = { .kind = kind_named(span_of(kind)), .name = name };

    if (wanted.kind != NULL && wanted.kind->target == TARGET_ENDPOINT)
        wanted.name = "";
    return wanted.kind ? bsearch(&wanted, table->targets, table->target_count, sizeof wanted, compare_targets)
                       : NULL;
}

static int compare_lanes(const void *left, const void *right)
{
    const struct lane *one = left, *other = right;

    if (one->target != other->target)
        return one->target < other->target ? -1 : 1;
    return strcmp(one->tenant, other->tenant);
}

struct lane *lane_table_find(struct lane_table *table, const char *tenant, const char *kind,
                             const char *target)
{
    const struct catalog *catalog = table->catalog;
    struct lane wanted = { .tenant = tenant, .target = lane_table_target(table, kind, target) };
    struct lane **known = tfind(&wanted, &table->lanes, compare_lanes);

    if (known != NULL)
        return *known;
    if (wanted.target == NULL || !permit_lane(catalog, tenant, wanted.target->kind, target))
        return NULL;

    const struct tenant *owner = catalog_tenant(catalog, tenant);
    struct lane *lane = memory_new(1, sizeof *lane);
    *lane =
        (struct lane){ .tenant = owner->name,
                       .tenant_hash = string_hash(tenant),
                       .target = wanted.target,
                       .plan = { &table->tenants[owner - catalog->tenants], &wanted.target->plan,
                                 .ignores_reserve = (catalog->open || wanted.target->kind->needs_endpoints) &&
                                                    wanted.target->kind->target == TARGET_NONE } };
    memory_require(tsearch(lane, &table->lanes, compare_lanes));
    return lane;
}

struct lane *lane_table_stray(struct lane_table *table)
{
    return &table->stray;
}

struct target_view target_view(const struct target *target, struct segment *segment)
{
    struct target_view view = { .paused = target_is_paused(target) };

    segment_lock(segment);
    struct lane_load load = lanes_load(segment, 0, target->shared);
    for (enum purpose purpose = 0; purpose < PURPOSES; purpose++) {
        view.ailing |= target_is_ailing(target->shared, purpose);
        view.active += load.target[purpose];
        view.down[purpose] = target_is_down(target->shared, purpose);
    }
    segment_unlock(segment);
    return view;
}

bool target_is_paused(const struct target *target)
{
    return (target->supplier != NULL && target->supplier->paused) || target->shared->paused;
}

bool target_may_start(const struct target *target)
{
    return target->kind->target == TARGET_NONE || target->endpoint != NULL ||
           (target->shared->roster_version != 0 && !target_is_paused(target));
}
