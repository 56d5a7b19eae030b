#include <criterion/criterion.h>
#include <poll.h>
#include <string.h>

#include "shm/counters.h"
#include "shm/slots.h"
#include "shm/workers.h"

enum { SEATS = 4, SLOTS = 16 };

static struct segment *segment;

static void create(void)
{
    segment = segment_create(SEATS, SLOTS);
    cr_assert_not_null(segment);
    for (int seat = 0; seat < SEATS; seat++) {
        cr_assert_eq(worker_entry_assign(segment, 100 + seat), seat);
        worker_entry_set_pid(segment, (unsigned)seat, 1000 + seat);
    }
}

static void destroy(void)
{
    segment_destroy(segment);
}

TestSuite(slots, .init = create, .fini = destroy, .timeout = 60);

/* Returns how many it got. On a fresh table they are numbered from 0. */
static int take(unsigned seat, int count)
{
    int taken = 0;

    while (taken < count && slots_take(segment, seat) != SLOT_NONE)
        taken++;
    return taken;
}

static bool is_rung(unsigned seat)
{
    return poll(&(struct pollfd){ wakeup_fd(segment, seat), POLLIN, 0 }, 1, 0) == 1;
}

Test(slots, the_cap_holds_over_all_seats)
{
    cr_assert_eq(take(0, 10), 10);
    cr_assert_eq(take(1, 10), 6);
    cr_assert_eq(slots_active(segment), SLOTS);
    slots_release(segment, 0, 3);
    cr_assert_eq(slots_active(segment), SLOTS - 1);
    cr_assert_eq(slots_take(segment, 2), 3);
}

Test(slots, wanting_gets_free_slots_at_once_and_nobody_else_can_take_them)
{
    take(0, 14);
    slots_want(segment, 1, 5);
    cr_assert(is_rung(1));
    cr_assert_eq(wakeup_take(segment, 1), WAKEUP_SLOTS);
    cr_assert_not(is_rung(1));
    cr_assert_eq(take(2, 1), 0);
    cr_assert_eq(take(1, 5), 2);

    for (int slot = 0; slot < 14; slot++)
        slots_release(segment, 0, slot);
    cr_assert_eq(slots_active(segment), 5, "it still wanted three, and no more");
}

Test(slots, wanting_fewer_passes_the_rest_on)
{
    slots_want(segment, 0, SLOTS);
    slots_want(segment, 1, 3);
    cr_assert_not(is_rung(1));
    slots_want(segment, 0, 2);
    cr_assert(is_rung(1));
    cr_assert_eq(slots_active(segment), 5);
}

Test(slots, a_released_slot_goes_to_the_seat_with_the_fewest)
{
    take(0, 10);
    take(1, 4);
    take(2, 2);
    for (unsigned seat = 0; seat < 3; seat++)
        slots_want(segment, seat, 9);
    slots_release(segment, 0, 0);
    slots_release(segment, 0, 1);
    cr_assert_eq(take(1, 9), 0);
    cr_assert_eq(take(2, 9), 2);
}

Test(slots, one_slot_visits_every_seat_in_turn)
{
    take(0, SLOTS - 1);
    int slot = slots_take(segment, 1);

    for (unsigned seat = 1; seat < SEATS; seat++)
        slots_want(segment, seat, 100);
    for (unsigned turn = 0; turn < 9; turn++) {
        slots_release(segment, 1 + turn % 3, slot);
        cr_assert_eq(slots_take(segment, 1 + (turn + 1) % 3), slot, "turn %u", turn);
    }
}

Test(slots, a_seat_owes_what_evens_things_out)
{
    take(0, SLOTS);
    slots_want(segment, 0, 50);
    cr_assert_eq(slots_owed(segment, 0), 0);
    slots_want(segment, 1, 3);
    cr_assert_eq(slots_owed(segment, 0), 3);
    slots_want(segment, 1, 50);
    cr_assert_eq(slots_owed(segment, 0), 8);
    slots_want(segment, 2, 50);
    cr_assert_eq(slots_owed(segment, 0), 10);
    for (int slot = 0; slot < 10; slot++)
        slots_release(segment, 0, slot);
    for (unsigned seat = 0; seat < SEATS; seat++)
        cr_assert_eq(slots_owed(segment, seat), 0);
}

Test(slots, even_a_last_slot_is_owed_to_a_seat_with_none)
{
    take(0, 1);
    take(1, SLOTS - 1);
    slots_want(segment, 2, 1);
    cr_assert_eq(slots_owed(segment, 0), 1);
}

Test(slots, a_turn_that_nobody_has_goes_to_the_seat_that_waits)
{
    take(0, SLOTS);
    cr_assert(slots_seek_turn(segment, 0));
    slots_want(segment, 2, 50);
    cr_assert_not(slots_seek_turn(segment, 0));
    cr_assert_geq(slots_owed(segment, 0), SLOTS / 2);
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
    cr_assert_eq(views[0].pid, 1001);
    cr_assert_str_eq(views[1].tenant, "other");
    cr_assert_eq(strlen(views[2].id), SLOT_ID_ROOM - 1);

    slots_ring_holder(segment, "shop", "a");
    slots_ring_holder(segment, "shop", id);
    cr_assert_eq(wakeup_take(segment, 1), WAKEUP_TASKS);
    cr_assert_eq(wakeup_take(segment, 2), 0);
    cr_assert_eq(wakeup_take(segment, 3), WAKEUP_TASKS);

    slots_release(segment, 1, 0);
    take(0, 1);
    slots_list(segment, views);
    cr_assert_str_eq(views[0].id, "");
}

Test(slots, reclaiming_frees_the_seat_and_serves_those_who_wait)
{
    struct worker_view views[WORKERS_MAX];
    int64_t newest;
    int stuck;

    take(3, 10);
    slots_want(segment, 3, 10);
    slots_want(segment, 1, 2);
    cr_assert_eq(worker_entry_assign(segment, 200), -1);
    cr_assert(segment_reclaim(segment, 3, &stuck));

    cr_assert_eq(slots_active(segment), 2);
    cr_assert(is_rung(0) && (wakeup_take(segment, 0) & WAKEUP_LEASES));
    cr_assert_eq(worker_entries_list(segment, views, &newest), 3);
    cr_assert_eq(newest, 103);
    cr_assert_eq(worker_entry_assign(segment, 200), 3);
    cr_assert_not(is_rung(3));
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
