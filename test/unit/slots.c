#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "test/unit/segment_fixture.h"

enum { WORKERS = 4, SLOTS = 16 };

static void set_up(void)
{
    segment_set_up(WORKERS, SLOTS);
}

TestSuite(slots, .init = set_up, .fini = segment_tear_down, .timeout = 60);

Test(slots, the_cap_holds_over_all_workers)
{
    cr_assert_eq(take_slots(0, 10), 10);
    cr_assert_eq(take_slots(1, 10), 6);
    cr_assert_eq(slots_free(segment), 0);
    slots_release(segment, 3);
    cr_assert(slots_free(segment) == 1 && slots_held(segment, 0) == 9 && slots_held(segment, 1) == 6);
    cr_assert_eq(slots_take(segment, 2), 3);
    cr_assert_eq(slots_take(segment, 2), SLOT_NONE);
}

Test(slots, the_rival_is_the_neediest_of_the_other_workers)
{
    static const struct {
        const char *name;
        int rival; /* of worker 0 */
        unsigned held[WORKERS];
        struct demand demands[WORKERS];
    } cases[] = {
        { "nobody else waits", -1, .demands = { { .submits = 9, .targets = 1 } } },
        { "for a slot", 1, .demands = { [1] = { .submits = 1, .targets = 1 } } },
        { "for a limit", 2, .demands = { [2] = { .limited = 1, .targets = 1 } } },
        { "for the queue", 3, .demands = { [3] = { .queued = 1 } } },
        { "holds fewest", 2, { 0, 4, 2, 0 }, { [1] = { .queued = 9 }, { .queued = 1, .served_at = 9 } } },
        { "served longest ago", 2,
          .demands = { [1] = { .queued = 1, .served_at = 8 },
                       { .queued = 1, .served_at = 7 },
                       { .queued = 1, .served_at = 9 } } },
        { "a submit before the queue",
          2,
          { 0, 0, 4, 0 },
          { [1] = { .queued = 9 }, { .submits = 1, .targets = 1 } } },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        segment_tear_down();
        set_up();
        for (unsigned worker = 0; worker < WORKERS; worker++) {
            take_slots(worker, cases[i].held[worker]);
            *slots_demand(segment, worker) = cases[i].demands[worker];
        }
        cr_expect_eq(slots_rival(segment, 0), cases[i].rival, "%s", cases[i].name);
    }
}

Test(slots, only_other_workers_that_wait_are_woken)
{
    slots_demand(segment, 0)->is_waiting = slots_demand(segment, 1)->is_waiting = true;
    wakeup_waiting(segment, 0);
    cr_assert(!is_woken(0) && is_woken(1) && !is_woken(2));
    wakeup_send(segment, 1, WAKEUP_TASKS);
    cr_assert_eq(wakeup_take(segment, 1), WAKEUP_SLOTS | WAKEUP_TASKS);
    cr_assert_not(is_woken(1));
    wakeup_waiting(segment, 0);
    cr_assert(is_woken(1));
}

Test(slots, labels_name_the_task_and_find_its_holder)
{
    struct slot_view views[SLOTS];
    char id[400] = { 0 };

    memset(id, 'x', sizeof id - 1);
    slots_label(segment, slots_take(segment, 1), "shop", "a");
    slots_label(segment, slots_take(segment, 2), "other", "a");
    slots_label(segment, slots_take(segment, 3), "shop", id);
    cr_assert_eq(slots_list(segment, views), 3);
    cr_assert_eq(views[0].pid, FIRST_PID + 1);
    cr_assert_str_eq(views[1].tenant, "other");
    cr_assert_eq(strlen(views[2].id), SLOT_ID_ROOM - 1);

    cr_assert_eq(slots_holder(segment, "shop", "a"), 1);
    cr_assert_eq(slots_holder(segment, "other", "a"), 2);
    cr_assert_eq(slots_holder(segment, "shop", id), 3);
    cr_assert_eq(slots_holder(segment, "shop", "b"), -1);

    slots_release(segment, 0);
    take_slots(0, 1);
    slots_list(segment, views);
    cr_assert_str_eq(views[0].id, "");
    cr_assert_eq(slots_holder(segment, "shop", "a"), -1);
}

Test(slots, reclaiming_frees_all_that_a_worker_had_and_wakes_the_others)
{
    struct worker_view views[WORKERS_MAX];
    int64_t newest;

    take_slots(3, 10);
    take_slots(1, 2);
    slots_label(segment, 0, "shop", "a");
    *slots_demand(segment, 3) = (struct demand){ .queued = 1, .is_committing = true };
    wakeup_send(segment, 3, WAKEUP_TASKS);
    cr_assert_eq(worker_entry_assign(segment, 200), -1);
    reclaim(3);

    cr_assert(slots_free(segment) == SLOTS - 2 && slots_held(segment, 1) == 2 && slots_held(segment, 3) == 0);
    cr_assert(slots_rival(segment, 0) == -1 && !slots_demand(segment, 3)->is_committing);
    cr_assert_eq(slots_holder(segment, "shop", "a"), -1);
    cr_assert(is_woken(0) && wakeup_take(segment, 0) == (WAKEUP_SLOTS | WAKEUP_TASKS | WAKEUP_LEASES));
    cr_assert_eq(worker_entries_list(segment, views, &newest), 3);
    cr_assert_eq(newest, FIRST_LEASE + 3);
    cr_assert_eq(worker_entry_assign(segment, 200), 3);
    cr_assert_not(is_woken(3));
}

Test(slots, a_histogram_counts_a_bound_into_its_own_bucket)
{
    struct histogram *commits = &counters_of(segment)->commits;

    histogram_add(commits, histogram_bounds[0]);
    histogram_add(commits, histogram_bounds[0] + 1);
    histogram_add(commits, histogram_bounds[HISTOGRAM_BOUNDS - 1] + 1);
    cr_assert(commits->counts[0] == 1 && commits->counts[1] == 1 && commits->counts[HISTOGRAM_BOUNDS] == 1);
    cr_assert_eq(commits->sum, 2 * histogram_bounds[0] + histogram_bounds[HISTOGRAM_BOUNDS - 1] + 2);
}
