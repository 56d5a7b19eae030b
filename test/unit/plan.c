/* The rules by which slots are shared, one table each. */
#include <criterion/criterion.h>

#include "base/memory.h"
#include "test/unit/plan_scene.h"

#define SLOTS .then = OBSTACLE_SLOTS
#define RESERVE .then = OBSTACLE_RESERVE
#define LIMIT .then = OBSTACLE_LIMIT
#define TARGET .then = OBSTACLE_TARGET

#define BUILT_IN .ignores_reserve = true
#define TIMED_OUT .timed_out = true
#define DOWN .down[PURPOSE_SEND] = true
#define TO_PROBE DOWN, .probe_is_due = true

/* Another tenant's tasks, which only take up room. */
#define OTHERS(count) TENANTS - 1, TARGETS - 1, .holds = (count)

TestSuite(plan, .timeout = 60);

static void check(const struct scene *scenes, size_t count)
{
    for (const struct scene *scene = scenes; scene < scenes + count; scene++) {
        bool right = true;

        for (unsigned order = 0; right && order < ORDERS; order++) {
            struct planned planned;

            scene_set(scene, &planned);
            scene_plan(&planned, order);
            for (size_t i = 0; right && i < ASKS; i++) {
                const struct want *want = &planned.wants[i];

                right = want->granted == scene->asks[i].gets && want->obstacle == scene->asks[i].then;
                if (!right)
                    cr_expect_fail("%s (%u slots, order %u): ask %zu got %u, then obstacle %d", scene->name,
                                   scene->size, order, i, want->granted, want->obstacle);
            }
        }
    }
}

Test(plan, the_last_quarter_goes_only_to_a_lane_that_holds_no_slot)
{
    static const struct scene scenes[] = {
        { "one slot has no reserve", 1, .asks = { { .wants = 9, .gets = 1, SLOTS } } },
        { "nor have three", 3, .asks = { { .wants = 9, .gets = 3, SLOTS } } },
        { "a lone lane", 4, .asks = { { .wants = 9, .gets = 3, RESERVE } } },
        { "rounded down", 7, .asks = { { .wants = 9, .gets = 6, RESERVE } } },
        { "a lone lane", 16, .asks = { { .wants = 99, .gets = 12, RESERVE } } },
        { "just short of it", 16, .asks = { { .holds = 11, .wants = 1, .gets = 1 } } },
        { "one slot is enough to be kept out", 16,
          .asks = { { .holds = 1, .wants = 1, RESERVE }, { OTHERS(11) } } },
        { "a newcomer gets one", 16, .asks = { { .wants = 9, .gets = 1, RESERVE }, { OTHERS(12) } } },
        { "even the last", 4, .asks = { { .wants = 1, .gets = 1 }, { OTHERS(3) } } },
        { "even the last", 16, .asks = { { .wants = 1, .gets = 1 }, { OTHERS(15) } } },
        { "but no more than there are", 16, .asks = { { .wants = 1, SLOTS }, { OTHERS(16) } } },
        { "two that hang leave it whole", 16,
          .asks = { { 0, 0, .wants = 8, .gets = 6, RESERVE }, { 0, 1, .wants = 8, .gets = 6, RESERVE } } },
        { "a lane is one tenant's work for one target", 16,
          .asks = { { 0, 0, .holds = 12, .wants = 9, RESERVE },
                    { 0, 1, .wants = 9, .gets = 1, RESERVE },
                    { 1, 0, .wants = 9, .gets = 1, RESERVE } } },
        { "priorities are one lane, and buy none of it", 16,
          .asks = { { .wants = 2, .priority = 9, .gets = 1, RESERVE },
                    { .wants = 1, RESERVE },
                    { OTHERS(12) } } },
        { "slots that are not free yet", 16, .asks = { { .wants = 9, .gets = 2, SLOTS } }, .committing = 14 },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, built_in_kinds_without_tenants_fill_the_daemon)
{
    static const struct scene scenes[] = {
        { "waits", 1, { { .wants = 2, .gets = 1, SLOTS } }, .targets = { { BUILT_IN } } },
        { "waits", 4, { { .wants = 5, .gets = 4, SLOTS } }, .targets = { { BUILT_IN } } },
        { "waits", 16, { { .wants = 17, .gets = 16, SLOTS } }, .targets = { { BUILT_IN } } },
        { "beside deliveries", 16,
          .asks = { { 0, 0, .wants = 3, .gets = 3 }, { 0, 1, .holds = 12, .wants = 1, RESERVE } },
          .targets = { { BUILT_IN } } },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, max_concurrent_is_a_hard_limit_in_place_of_the_reserve)
{
    static const struct scene scenes[] = {
        { "below the reserve", 16, { { .wants = 9, .gets = 2, LIMIT } }, .targets = { { .limit = 2 } } },
        { "into it", 16, { { .wants = 99, .gets = 14, LIMIT } }, .targets = { { .limit = 14 } } },
        { "all slots", 4, { { .wants = 9, .gets = 4, LIMIT } }, .targets = { { .limit = 4 } } },
        { "all slots", 1, { { .wants = 9, .gets = 1, LIMIT } }, .targets = { { .limit = 1 } } },
        { "beyond the cap", 3, { { .wants = 9, .gets = 3, SLOTS } }, .targets = { { .limit = 8 } } },
        { "lowered by a reload", 16, { { .holds = 5, .wants = 1, LIMIT } }, .targets = { { .limit = 2 } } },
        { "over all tenants", 16,
          .asks = { { 0, .wants = 9, .gets = 2, LIMIT }, { 1, .wants = 9, .gets = 2, LIMIT } },
          .targets = { { .limit = 4 } } },
        { "for a lane that holds none too", 16, .asks = { { 0, .holds = 4 }, { 1, .wants = 1, LIMIT } },
          .targets = { { .limit = 4 } } },
        { "over sends and queries",
          16,
          { { .holds = 1, .wants = 9, .purpose = PURPOSE_QUERY, .gets = 1, LIMIT } },
          .targets = { { .limit = 2 } } },
        { "for that target alone", 16,
          .asks = { { 0, 0, .holds = 6, .wants = 2, .gets = 2 }, { 0, 1, .holds = 6, .wants = 1, RESERVE } },
          .targets = { { .limit = 8 } } },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, a_slot_goes_by_tenant_then_priority_then_lane)
{
    static const struct scene scenes[] = {
        { "tenants draw level", 16,
          .asks = { { 0, .holds = 4, .wants = 99, .gets = 2, RESERVE },
                    { 1, .wants = 99, .gets = 6, RESERVE } } },
        { "the freed slot", 3,
          .asks = { { 0, .holds = 2, .wants = 9, SLOTS }, { 1, .wants = 1, .gets = 1 } } },
        { "more lanes earn a tenant nothing", 16,
          .asks = { { 0, 0, .wants = 99, .gets = 3, RESERVE },
                    { 0, 1, .wants = 99, .gets = 3, RESERVE },
                    { 1, 0, .wants = 99, .gets = 6, RESERVE } } },
        { "nor does priority", 16,
          .asks = { { 0, .wants = 99, .priority = 100, .gets = 6, RESERVE },
                    { 1, .wants = 99, .priority = -100, .gets = 6, RESERVE } } },
        { "a tenant's other lanes count", 3,
          .asks = { { 0, 0, .wants = 1, SLOTS }, { 0, 1, .holds = 2 }, { 1, 0, .wants = 1, .gets = 1 } } },
        { "what one leaves, the other gets", 16,
          .asks = { { 0, .wants = 2, .gets = 2 }, { 1, .wants = 99, .gets = 10, RESERVE } } },
        { "the highest priority", 1,
          .asks = { { 0, 0, .wants = 1, .priority = -1, SLOTS },
                    { 0, 1, .wants = 1, .priority = 1, .gets = 1 },
                    { 0, 2, .wants = 1, SLOTS } } },
        { "priority before the lane that holds fewest", 3,
          .asks = { { 0, 0, .holds = 2, .wants = 1, .priority = 1, .gets = 1 },
                    { 0, 1, .wants = 1, SLOTS } } },
        { "but the reserve before priority", 4,
          .asks = { { 0, 0, .holds = 3, .wants = 1, .priority = 1, RESERVE },
                    { 0, 1, .wants = 1, .gets = 1 } } },
        { "lanes draw level", 16,
          .asks = { { 0, 0, .holds = 4, .wants = 99, .gets = 2, RESERVE },
                    { 0, 1, .wants = 99, .gets = 6, RESERVE } } },
        { "a small claim keeps its place for the tasks behind it", 16,
          .asks = { { 0, 0, .wants = 4, .priority = 1, .has_more = true, .gets = 4 },
                    { 0, 1, .wants = 1, SLOTS },
                    { 0, 2, .wants = 1, .priority = 1, .gets = 1 },
                    { 1, 1, .wants = 2, .gets = 2 } } },
        { "unless they could not start", 16,
          .asks = { { 0, 0, .wants = 4, .priority = 1, .has_more = true, .gets = 4, LIMIT },
                    { 0, 1, .wants = 2, .gets = 2 } },
          .targets = { { .limit = 4 } } },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, equals_take_turns_at_a_single_slot)
{
    static const struct scene scenes[] = {
        { "tenants", 1, .asks = { { 0, .wants = 9 }, { 1, .wants = 9 }, { 2, .wants = 9 } } },
        { "lanes", 1, .asks = { { 0, 0, .wants = 9 }, { 0, 1, .wants = 9 }, { 0, 2, .wants = 9 } } },
        { "one lane's wants", 1, .asks = { { .wants = 9 }, { .wants = 9 }, { .wants = 9 } } },
    };

    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++) {
        struct planned planned;
        unsigned turns[3] = { 0 };

        scene_set(scene, &planned);
        for (unsigned round = 1; round <= 12; round++) {
            scene_plan(&planned, round % ORDERS);
            for (size_t i = 0; i < COUNT_OF(turns); i++) {
                struct plan_lane *lane = planned.wants[i].lane;

                turns[i] += planned.wants[i].granted;
                lane->held = lane->tenant->held = lane->target->held = 0;
                cr_expect(round % 3 != 0 || turns[i] == round / 3, "%s, round %u", scene->name, round);
            }
            planned.pool.held = planned.pool.own = 0;
            planned.pool.available = 1;
        }
    }
}

Test(plan, ailing_suppliers_share_a_quarter_and_one_slot_of_the_reserve)
{
    static const struct scene scenes[] = {
        { "at least one", 1, { { .wants = 9, .gets = 1, TARGET } }, .targets = { { TIMED_OUT } } },
        { "at least one", 3, { { .wants = 9, .gets = 1, TARGET } }, .targets = { { TIMED_OUT } } },
        { "a quarter", 4, { { .wants = 9, .gets = 1, TARGET } }, .targets = { { TIMED_OUT } } },
        { "a quarter", 16, { { .wants = 9, .gets = 4, TARGET } }, .targets = { { TIMED_OUT } } },
        { "whatever its limit",
          16,
          { { .wants = 9, .gets = 4, TARGET } },
          .targets = { { TIMED_OUT, .limit = 8 } } },
        { "together, while the healthy get the rest", 16,
          .asks = { { 0, 0, .wants = 9, .gets = 2, TARGET },
                    { 0, 1, .wants = 9, .gets = 2, TARGET },
                    { 0, 2, .wants = 99, .gets = 8, RESERVE } },
          .targets = { { TIMED_OUT }, { TIMED_OUT } } },
        { "probes count", 16, .asks = { { 0, 0, .holds = 4 }, { 1, 1, .wants = 1, TARGET } },
          .targets = { { TIMED_OUT }, { TO_PROBE } } },
        { "it held more when it fell ill",
          16,
          { { .holds = 9, .wants = 1, TARGET } },
          .targets = { { TIMED_OUT } } },
        { "one of the reserve", 16,
          .asks = { { 0, 0, .wants = 1, .priority = 1, .gets = 1 },
                    { 0, 1, .wants = 1, TARGET },
                    { 0, 2, .wants = 1, .gets = 1 },
                    { OTHERS(12) } },
          .targets = { { TO_PROBE }, { TIMED_OUT } } },
        { "whatever its limit", 16, .asks = { { .wants = 9, .gets = 1, TARGET }, { OTHERS(12) } },
          .targets = { { TIMED_OUT, .limit = 8 } } },
        { "that one is taken", 16,
          .asks = { { 0, 0, .holds = 1 }, { 0, 1, .wants = 1, TARGET }, { OTHERS(12) } },
          .targets = { { TIMED_OUT }, { TIMED_OUT } }, .ailing_in_reserve = 1 },
        { "which bars no other slot", 16,
          .asks = { { 0, 0, .holds = 1 }, { 0, 1, .wants = 9, .gets = 3, TARGET } },
          .targets = { { TIMED_OUT }, { TIMED_OUT } }, .ailing_in_reserve = 1 },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, a_supplier_that_is_down_gets_one_probe_at_a_time)
{
    static const struct scene scenes[] = {
        { "in the pause", 16, { { .wants = 9, TARGET } }, .targets = { { DOWN } } },
        { "after it", 16, { { .wants = 9, .gets = 1, TARGET } }, .targets = { { TO_PROBE } } },
        { "over all tenants", 16,
          .asks = { { 0, 0, .wants = 1, TARGET }, { 0, 1, .holds = 1 }, { 1, 0, .wants = 1, .gets = 1 } },
          .targets = { { TO_PROBE } } },
        { "a task not yet tried", 16,
          .asks = { { .wants = 1, .priority = 9, TARGET }, { .wants = 1, .untried = true, .gets = 1 } },
          .targets = { { TO_PROBE } } },
        { "which has no such claim while it is up", 1,
          .asks = { { .wants = 1, .priority = 9, .gets = 1 }, { .wants = 1, .untried = true, SLOTS } } },
        { "failing sends do not hold back queries", 16,
          .asks = { { .wants = 1, TARGET }, { .wants = 3, .purpose = PURPOSE_QUERY, .gets = 3 } },
          .targets = { { DOWN } } },
        { "nor failing queries sends", 16,
          .asks = { { .wants = 12, .gets = 12 }, { .wants = 1, .purpose = PURPOSE_QUERY, TARGET } },
          .targets = { { .down[PURPOSE_QUERY] = true } } },
        { "each has its own probe", 16,
          .asks = { { .wants = 9, .gets = 1, TARGET },
                    { .wants = 9, .purpose = PURPOSE_QUERY, .gets = 1, TARGET } },
          .targets = { { TO_PROBE, .down[PURPOSE_QUERY] = true } } },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, the_probe_is_a_task_not_yet_tried_whoever_else_waits)
{
    static const struct scene scenes[] = {
        { "another lane's priority lies between", 16,
          .asks = { { 0, 0, .wants = 1, .untried = true, .gets = 1 },
                    { 0, 1, .wants = 1, .priority = 1, .gets = 1 },
                    { 0, 0, .wants = 1, .priority = 2, TARGET } },
          .targets = { { TO_PROBE } } },
        { "it is another tenant's", 16,
          .asks = { { 0, 0, .wants = 1, TARGET },
                    { 1, 0, .wants = 1, .untried = true, .gets = 1 },
                    { 1, 1, .holds = 1 } },
          .targets = { { TO_PROBE } } },
    };

    check(scenes, COUNT_OF(scenes));
}

Test(plan, a_pause_or_a_rate_holds_back_that_target_alone)
{
    static const struct scene scenes[] = {
        { "paused", 16,
          .asks = { { 0, 0, .wants = 1, .priority = 1, .has_more = true, TARGET },
                    { 0, 0, .wants = 1, .purpose = PURPOSE_QUERY, TARGET },
                    { 0, 1, .wants = 2, .gets = 2 } },
          .targets = { { .paused = true } } },
        { "not even a probe", 16, { { .wants = 1, TARGET } }, .targets = { { TO_PROBE, .paused = true } } },
        { "a full daemon does not hide it", 1, .asks = { { .wants = 1, TARGET }, { OTHERS(1) } },
          .targets = { { .paused = true } } },
        { "the rate counts every tenant's sends and queries", 16,
          .asks = { { 0, .wants = 9, .gets = 2, TARGET },
                    { 1, .wants = 9, .purpose = PURPOSE_QUERY, .gets = 2, TARGET } },
          .targets = { { .calls = 4 } } },
    };

    check(scenes, COUNT_OF(scenes));
}
