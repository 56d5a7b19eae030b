/* Workers that share one segment, each with submits of its own. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "schedule/allot.h"
#include "test/unit/segment_fixture.h"

/* The first tenant has a lane for each supplier. The last lane is another tenant's, for the second supplier.
 */
enum { WORKERS = 2, SUPPLIERS = 3, LANES = 4, MOST_SLOTS = 16, SETTLING_ROUNDS = 4 };

static struct worker {
    struct grants grants;
    struct plan_tenant tenants[2];
    struct target targets[SUPPLIERS];
    struct lane lanes[LANES];
    struct want submits[LANES];
    struct grant running[MOST_SLOTS];
    unsigned running_count;
    int kept[MOST_SLOTS];
} workers[WORKERS];

static unsigned size;
static usec now;

TestSuite(rivals, .fini = segment_tear_down, .timeout = 60);

/* `limit` is the first supplier's max_concurrent. */
static void set_up(unsigned slots, unsigned limit)
{
    segment_tear_down();
    segment_set_up(WORKERS, size = slots);
    for (unsigned number = 0; number < WORKERS; number++) {
        struct worker *worker = &workers[number];

        *worker = (struct worker){ .grants = { .segment = segment, .worker = number, .kept = worker->kept } };
        for (unsigned i = 0; i < SUPPLIERS; i++) {
            struct target *target = &worker->targets[i];

            *target = (struct target){ .kind = &kind_deliver,
                                       .shared = targets_enter(segment, FIRST_LEASE + number, 1 + i, 0, now),
                                       .plan.limit = i == 0 ? limit : 0 };
            target->shared->roster_version = 1;
        }
        for (unsigned i = 0; i < LANES; i++) {
            unsigned tenant = i / SUPPLIERS;
            struct target *target = &worker->targets[tenant == 0 ? i : 1];

            worker->lanes[i] = (struct lane){ .tenant_hash = tenant,
                                              .target = target,
                                              .plan = { &worker->tenants[tenant], &target->plan } };
            worker->submits[i].lane = &worker->lanes[i].plan;
        }
    }
}

/* Asks for slots, and starts what it was granted. Returns how many. */
static unsigned fill(struct worker *worker)
{
    struct allotment allotment = { 0 };
    unsigned before = worker->running_count;

    for (unsigned i = 0; i < LANES; i++)
        if (worker->submits[i].wanted > 0)
            allotment_add(&allotment,
                          (struct candidate){ .lane = &worker->lanes[i], .want = &worker->submits[i] });
    allotment_make(&allotment, &worker->grants, size, ++now);
    for (struct candidate *each = allotment.candidates;
         each != NULL && each < allotment.candidates + allotment.count; each++) {
        for (unsigned left = each->want->granted; left > 0; left--, each->want->wanted--) {
            struct grant *grant = &worker->running[worker->running_count++];

            *grant = booking_next(&each->booking, each->lane);
            grant_take_slot(grant);
        }
    }
    grants_close_commit(&worker->grants);
    allotment_free(&allotment);
    return worker->running_count - before;
}

static unsigned submit(struct worker *worker, unsigned lane, unsigned count)
{
    worker->submits[lane].wanted += count;
    return fill(worker);
}

static void finish(struct worker *worker, unsigned count)
{
    while (count-- > 0)
        grant_end(&worker->running[--worker->running_count]);
}

static void settle(void)
{
    for (unsigned look = 0; look < SETTLING_ROUNDS * WORKERS; look++)
        fill(&workers[look % WORKERS]);
}

Test(rivals, a_busy_worker_leaves_the_other_enough_to_draw_level)
{
    static const struct {
        unsigned size, limit, rival_wants, own, rivals;
    } cases[] = { { 16, 0, 99, 6, 6 }, { 16, 0, 2, 10, 2 }, { 16, 16, 99, 8, 8 }, { 16, 4, 99, 2, 2 } };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_up(cases[i].size, cases[i].limit);
        submit(&workers[0], 0, 99);
        cr_assert_eq(submit(&workers[1], 0, cases[i].rival_wants), 0);
        finish(&workers[0], workers[0].running_count);
        settle();
        cr_expect(workers[0].running_count == cases[i].own && workers[1].running_count == cases[i].rivals,
                  "case %zu gave %u and %u", i, workers[0].running_count, workers[1].running_count);
    }
}

Test(rivals, a_single_slot_visits_them_in_turn)
{
    static const unsigned sizes_and_limits[][2] = { { 1, 0 }, { 16, 1 } };

    for (size_t i = 0; i < COUNT_OF(sizes_and_limits); i++) {
        set_up(sizes_and_limits[i][0], sizes_and_limits[i][1]);
        submit(&workers[0], 0, 99);
        submit(&workers[1], 0, 99);
        for (unsigned turn = 0; turn < 8; turn++) {
            struct worker *holder = &workers[turn % 2], *other = &workers[1 - turn % 2];

            cr_assert_eq(holder->running_count, 1, "case %zu, turn %u", i, turn);
            finish(holder, 1);
            cr_assert_eq(fill(holder), 0, "case %zu, turn %u", i, turn);
            fill(other);
        }
    }
}

Test(rivals, nothing_is_left_to_one_that_has_died)
{
    set_up(16, 0);
    submit(&workers[0], 0, 99);
    submit(&workers[1], 0, 99);
    finish(&workers[0], 12);
    reclaim(1);
    cr_assert_eq(fill(&workers[0]), 12);
}

static bool may_start(unsigned lane)
{
    const struct target *target = workers[0].lanes[lane].target;
    unsigned held = lanes_load(segment, workers[0].lanes[lane].tenant_hash, target->shared).lane;

    if (slots_free(segment) == 0)
        return false;
    return target->plan.limit > 0 ? held < target->plan.limit : held == 0 || slots_free(segment) > size / 4;
}

/* Tasks come and go at random. Once both workers have looked, none waits that the rules allow to start. */
static void check_that_no_slot_idles(unsigned lanes)
{
    static const unsigned sizes[] = { 1, 3, 4, 16 };

    for (unsigned seed = 1; seed <= 400; seed++) {
        unsigned state = seed;

        set_up(sizes[seed % COUNT_OF(sizes)], rand_r(&state) % 2 ? 1 + (unsigned)rand_r(&state) % 16 : 0);
        for (int step = 0; step < 30; step++) {
            struct worker *worker = &workers[rand_r(&state) % WORKERS];
            unsigned lane = (unsigned)rand_r(&state) % lanes;

            finish(worker, (unsigned)rand_r(&state) % (worker->running_count + 1));
            submit(worker, lane, (unsigned)rand_r(&state) % (size + 1));
            settle();
            for (unsigned i = 0; i < lanes; i++)
                if (workers[0].submits[i].wanted + workers[1].submits[i].wanted > 0 && may_start(i))
                    cr_assert_fail("seed %u, step %d: both yield, and lane %u waits", seed, step, i);
        }
    }
}

Test(rivals, they_never_both_yield_a_slot_of_one_lane)
{
    check_that_no_slot_idles(1);
}

Test(rivals, they_never_both_yield_among_several_lanes)
{
    check_that_no_slot_idles(LANES);
}

Test(rivals, the_reserve_is_not_left_to_a_lane_that_may_not_use_it)
{
    for (unsigned lane = 0; lane < LANES; lane++) {
        set_up(16, 0);
        cr_assert_eq(submit(&workers[0], 1, 12), 12);
        cr_assert_eq(submit(&workers[1], 1, 4), 0);
        cr_expect_eq(submit(&workers[0], lane, 1), lane != 1, "lane %u, with four slots free", lane);
    }
}
