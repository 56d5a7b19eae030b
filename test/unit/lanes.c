#include <criterion/criterion.h>

#include "shm/target_table.h"
#include "test/unit/segment_fixture.h"

enum { SLOTS = 16, SHOP = 1, BANK = 2 };

static struct shared_target *acme, *mail;

static void set_up(void)
{
    segment_set_up(2, SLOTS);
    acme = targets_enter(segment, FIRST_LEASE, 1, 0, 0);
    mail = targets_enter(segment, FIRST_LEASE, 2, 0, 0);
}

TestSuite(lanes, .init = set_up, .fini = segment_tear_down, .timeout = 60);

static int enter(unsigned worker, struct lane_use use, unsigned count)
{
    return lanes_enter(segment, worker, &use, count);
}

static void enter_a_mixture(void)
{
    enter(0, (struct lane_use){ SHOP, acme, PURPOSE_SEND, false }, 4);
    enter(1, (struct lane_use){ SHOP, acme, PURPOSE_SEND, false }, 3);
    enter(1, (struct lane_use){ SHOP, acme, PURPOSE_QUERY, false }, 2);
    enter(0, (struct lane_use){ SHOP, mail, PURPOSE_SEND, false }, 3);
    enter(0, (struct lane_use){ SHOP, mail, PURPOSE_SEND, true }, 1);
    enter(1, (struct lane_use){ BANK, acme, PURPOSE_SEND, true }, 1);
}

static bool load_is(uint64_t tenant, const struct shared_target *target, struct lane_load expected)
{
    struct lane_load load = lanes_load(segment, tenant, target);

    return load.lane == expected.lane && load.tenant == expected.tenant &&
           load.target[PURPOSE_SEND] == expected.target[PURPOSE_SEND] &&
           load.target[PURPOSE_QUERY] == expected.target[PURPOSE_QUERY];
}

static bool total_is(unsigned worker, struct total_load expected)
{
    struct total_load load = lanes_total(segment, worker);

    return load.all == expected.all && load.own == expected.own && load.ailing == expected.ailing &&
           load.ailing_in_reserve == expected.ailing_in_reserve;
}

Test(lanes, tasks_count_for_their_lane_tenant_and_target_over_all_workers)
{
    enter_a_mixture();
    cr_expect(load_is(SHOP, acme, (struct lane_load){ 9, 13, { 8, 2 } }));
    cr_expect(load_is(SHOP, mail, (struct lane_load){ 4, 13, { 4, 0 } }));
    cr_expect(load_is(BANK, acme, (struct lane_load){ 1, 1, { 8, 2 } }));
    cr_expect(load_is(BANK, mail, (struct lane_load){ 0, 1, { 4, 0 } }));
    cr_expect(total_is(0, (struct total_load){ .all = 14, .own = 8 }));
    cr_expect(total_is(1, (struct total_load){ .all = 14, .own = 6 }));
}

Test(lanes, tasks_under_way_are_ailing_for_as_long_as_their_supplier_is)
{
    enter_a_mixture();
    target_report(mail, PURPOSE_SEND, CALL_TIMED_OUT, 0);
    cr_expect(total_is(0, (struct total_load){ 14, 8, 4, 1 }));
    target_report(acme, PURPOSE_SEND, CALL_TIMED_OUT, 0);
    cr_expect(total_is(0, (struct total_load){ 14, 8, 14, 2 }));
    target_report(mail, PURPOSE_SEND, CALL_ANSWERED, 0);
    cr_expect(total_is(0, (struct total_load){ 14, 8, 10, 1 }));
}

Test(lanes, a_dead_worker_gives_back_its_share_and_no_other)
{
    enter_a_mixture();
    reclaim(0);
    cr_expect(total_is(1, (struct total_load){ .all = 6, .own = 6 }));
    cr_expect(load_is(SHOP, acme, (struct lane_load){ 5, 5, { 4, 2 } }));
}

Test(lanes, tasks_leave_one_by_one)
{
    struct lane_use use = { SHOP, acme, PURPOSE_SEND, false };
    int first = enter(0, use, 2), other = enter(1, use, 1), second = enter(0, use, 1);

    lanes_leave(segment, first);
    lanes_leave(segment, other);
    cr_expect(total_is(0, (struct total_load){ .all = 2, .own = 2 }));
    lanes_leave(segment, second);
    lanes_leave(segment, first);
    cr_expect(load_is(SHOP, acme, (struct lane_load){ 0 }));
}

Test(lanes, any_number_of_lanes_can_pass_through_a_full_daemon)
{
    int shares[SLOTS];

    for (unsigned tenant = 0; tenant < 100 * SLOTS; tenant++) {
        int *share = &shares[tenant * 7 % SLOTS];

        if (tenant >= SLOTS)
            lanes_leave(segment, *share);
        *share = enter(tenant % 2, (struct lane_use){ tenant, acme, PURPOSE_SEND, false }, 1);
        if (tenant >= SLOTS && !(load_is(tenant, acme, (struct lane_load){ 1, 1, { SLOTS, 0 } }) &&
                                 lanes_load(segment, tenant - SLOTS, acme).tenant == 0))
            cr_assert_fail("tenant %u", tenant);
    }
    cr_assert_eq(lanes_total(segment, 0).own, SLOTS / 2);
}
