/* The shared memory of deliveries to endpoints. */
#include <criterion/criterion.h>

#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/target_table.h"
#include "test/unit/segment_fixture.h"

static struct segment *annex;

static void set_up(void)
{
    segment_set_up(2, 4);
    cr_assert(segment_add_annexes(segment, 8));
    annex = segment_annex(segment, ANNEX_FOR_ENDPOINTS);
}

TestSuite(annex, .init = set_up, .fini = segment_tear_down, .timeout = 60);

static struct shared_target *borrow(uint64_t name, usec now)
{
    return targets_borrow(annex, &(struct endpoint_view){ .name = name * 0x9E3779B97F4A7C15U, .epoch = 1 },
                          now);
}

Test(annex, its_slots_are_its_own_and_are_reclaimed_with_the_worker)
{
    int stuck;

    while (slots_take(annex, 1) != SLOT_NONE)
        continue;
    lanes_enter(annex, 1, &(struct lane_use){ .target = borrow(1, 1) }, 8);
    cr_assert(slots_free(segment) == 4 && slots_held(annex, 1) == 8 && slots_held(segment, 1) == 0);
    cr_assert(segment_reclaim(segment, 1, &stuck));
    cr_assert(slots_free(annex) == 8 && lanes_total(annex, 0).all == 0);
}

Test(annex, a_crowd_of_endpoints_displaces_none_that_is_at_work_ailing_or_held)
{
    struct shared_target *busy = borrow(1, 1), *ailing = borrow(2, 1), *held = borrow(3, 1);

    lanes_enter(annex, 0, &(struct lane_use){ .target = busy }, 1);
    target_report(ailing, PURPOSE_SEND, CALL_TIMED_OUT, 1);
    target_hold(held, MINUTE, 1);
    for (uint64_t name = 4; name < 100000; name++)
        cr_assert_gt(target_calls_allowed(borrow(name, (usec)name), (usec)name), 0);
    cr_assert_eq(lanes_load(annex, 0, borrow(1, SECOND)).target[PURPOSE_SEND], 1);
    cr_assert(target_is_ailing(borrow(2, SECOND), PURPOSE_SEND));
    cr_assert_eq(target_calls_allowed(borrow(3, SECOND), SECOND), 0);
}

Test(annex, an_older_view_undoes_neither_a_rate_nor_a_clean_record)
{
    struct endpoint_view old = { 7, 1, 0, 10 }, new = { 7, 2, HOUR, 20 };
    struct shared_target *target = targets_borrow(annex, &old, 10);

    target_report(target, PURPOSE_SEND, CALL_TIMED_OUT, 10);
    cr_assert_not(target_is_ailing(targets_borrow(annex, &new, 20), PURPOSE_SEND));
    target_book(target, 1, 20);
    cr_assert_eq(target_calls_allowed(targets_borrow(annex, &old, 30), 30), 0);
}
