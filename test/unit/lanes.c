#include <criterion/criterion.h>
#include <stdio.h>

#include "base/clock.h"
#include "shm/lanes.h"
#include "shm/workers.h"

#define NOW HOUR

static const struct lane_limits eight = { .concurrent = 8 };
static struct segment *segment;
static int lane;

static void create(void)
{
    segment = segment_create(2, 16);
    cr_assert_not_null(segment);
    worker_entry_assign(segment, 1);
    worker_entry_assign(segment, 2);
    lane = lanes_find(segment, "deliver/acme");
}

static void destroy(void)
{
    segment_destroy(segment);
}

TestSuite(lanes, .init = create, .fini = destroy, .timeout = 60);

static void fail_calls(int count)
{
    for (int i = 0; i < count; i++)
        lanes_report(segment, lane, false, NOW);
}

static struct lane_view viewed(void)
{
    struct lane_view view;

    cr_assert(lanes_view(segment, lane, &view));
    return view;
}

Test(lanes, names_keep_their_numbers_until_the_table_is_full)
{
    char name[20];

    for (int round = 0; round < 2; round++) {
        for (int number = 1; number < LANES_MAX; number++) {
            snprintf(name, sizeof name, "lane-%d", number);
            if (lanes_find(segment, name) != number)
                cr_assert_fail("%s moved", name);
        }
    }
    cr_assert_eq(lanes_find(segment, "one more"), LANE_NONE);
    cr_assert_str_eq(viewed().name, "deliver/acme");
    cr_assert_not(lanes_view(segment, LANES_MAX, &(struct lane_view){ 0 }));
}

Test(lanes, the_limit_spans_seats_and_a_dead_seat_gives_its_share_back)
{
    int stuck;

    cr_assert_eq(lanes_enter(segment, 0, lane, eight, 5, NOW), 5);
    cr_assert_eq(lanes_enter(segment, 1, lane, eight, 5, NOW), 3);
    cr_assert_eq(lanes_room(segment, lane, (struct lane_limits){ .concurrent = 2 }, NOW), 0);
    lanes_leave(segment, 1, lane, 1);
    cr_assert_eq(lanes_room(segment, lane, eight, NOW), 1);
    cr_assert(segment_reclaim(segment, 0, &stuck));
    cr_assert_eq(viewed().active, 2);
}

Test(lanes, the_rate_holds_over_time_and_idleness_earns_nothing)
{
    struct lane_limits fifty_a_second = { 10000, 20 * MILLISECOND };
    unsigned started = 0;

    cr_assert_eq(lanes_room(segment, lane, fifty_a_second, NOW), 5);
    for (usec now = NOW; now <= NOW + 10 * SECOND; now += 10 * MILLISECOND)
        started += lanes_enter(segment, 0, lane, fifty_a_second, 100, now);
    cr_assert_eq(started, 505);
    cr_assert_eq(lanes_room(segment, lane, fifty_a_second, NOW + HOUR), 5);

    lanes_charge(segment, lane, fifty_a_second, 4, NOW + HOUR);
    cr_assert_eq(lanes_room(segment, lane, fifty_a_second, NOW + HOUR), 1);
    lanes_charge(segment, lane, fifty_a_second, -9, NOW + HOUR);
    cr_assert_eq(lanes_room(segment, lane, fifty_a_second, NOW + HOUR), 5);
}

Test(lanes, only_five_failures_in_a_row_take_it_down)
{
    fail_calls(4);
    lanes_report(segment, lane, true, NOW);
    fail_calls(4);
    cr_assert_not(viewed().down);
    fail_calls(1);
    cr_assert(viewed().down);
    lanes_report(segment, lane, true, NOW);
    cr_assert_eq(lanes_room(segment, lane, eight, NOW), 8);
}

Test(lanes, probes_go_one_at_a_time_after_a_growing_pause)
{
    const usec pauses[] = { 1, 2, 4, 5, 5 };
    usec now = NOW;

    fail_calls(8);
    for (int probe = 0; probe < 5; probe++) {
        now += pauses[probe] * SECOND;
        cr_assert_eq(lanes_room(segment, lane, eight, now - 1), 0);
        cr_assert_eq(lanes_enter(segment, 0, lane, eight, 8, now), 1);
        cr_assert_eq(lanes_room(segment, lane, eight, now + HOUR), 0);
        lanes_report(segment, lane, false, now);
        lanes_leave(segment, 0, lane, 1);
    }
}

Test(lanes, an_unused_probe_may_go_again_at_once)
{
    fail_calls(5);
    cr_assert_eq(lanes_enter(segment, 0, lane, eight, 1, NOW + SECOND), 1);
    lanes_leave(segment, 0, lane, 1);
    lanes_charge(segment, lane, eight, -1, NOW + SECOND);
    cr_assert_eq(lanes_room(segment, lane, eight, NOW + SECOND), 1);
}
