/* Kills real processes inside the shared memory's operations, and checks that nothing leaks. */
#include <criterion/criterion.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "shm/layout.h"
#include "test/unit/segment_fixture.h"
#include "test/unit/victim.h"

enum { SLOTS = 4, GONE = 0, VICTIM = 1, SURVIVOR = 2 };

/* Names that collide. The first belongs only to a worker that is gone. */
enum { OLD_NAME = 1, NAME = OLD_NAME + TARGETS_MAX, NEW_NAME = NAME + TARGETS_MAX };

static struct lane_use use;

TestSuite(segment_kills, .timeout = 60);

/* The survivor runs one task, and waits to start more. */
static void set_up(void)
{
    segment_set_up(3, SLOTS);
    targets_enter(segment, FIRST_LEASE + GONE, OLD_NAME, 0, 0)->paused = true;
    use = (struct lane_use){ .target = targets_enter(segment, FIRST_LEASE + SURVIVOR, NAME, 0, 0) };
    reclaim(GONE);
    wakeup_take(segment, SURVIVOR);
    slots_label(segment, slots_take(segment, SURVIVOR), "shop", "survivor");
    lanes_enter(segment, SURVIVOR, &use, 1);
    slots_demand(segment, SURVIVOR)->is_waiting = true;
}

/* A living worker meets the dead lock before the master does. */
static void check_the_repair(void)
{
    struct slot_view views[SLOTS];

    segment_lock(segment);
    size_t count = slots_list(segment, views);
    cr_assert_eq(slots_free(segment), SLOTS - count);
    cr_assert_eq(slots_held(segment, VICTIM), count - 1);
    for (size_t i = 1; i < count; i++)
        cr_assert(strcmp(views[i].tenant, views[i].id) == 0, "a label is torn");
    segment_unlock(segment);
}

/* The survivor keeps what it had, and can take each other slot exactly once. */
static void check_nothing_leaked(void)
{
    unsigned taken = 1, count = 1;

    reclaim(VICTIM);
    cr_assert(is_woken(SURVIVOR));
    cr_assert_eq(slots_holder(segment, "shop", "survivor"), SURVIVOR);
    for (int slot; count <= SLOTS && (slot = slots_take(segment, SURVIVOR)) != SLOT_NONE; count++)
        taken |= 1U << slot;
    cr_assert(count == SLOTS && taken == (1U << SLOTS) - 1, "took %u slots: %x", count, taken);
    cr_assert(slots_rival(segment, SURVIVOR) == -1 && !slots_demand(segment, VICTIM)->is_committing);

    cr_assert_eq(lanes_total(segment, SURVIVOR).all, 1);
    for (uint64_t tenant = 1; tenant < SLOTS; tenant++)
        lanes_enter(segment, SURVIVOR, &(struct lane_use){ .tenant = tenant, .target = use.target }, 1);
    cr_assert_eq(lanes_load(segment, 0, use.target).target[PURPOSE_SEND], SLOTS);

    cr_assert_eq(targets_enter(segment, FIRST_LEASE + SURVIVOR, NAME, 0, 0), use.target,
                 "a target has two entries");
    cr_assert_not(targets_enter(segment, FIRST_LEASE + SURVIVOR, NEW_NAME, 0, 0)->paused);
}

static void (*locked_operation)(void);

static void operate(void)
{
    segment_lock(segment);
    locked_operation();
    segment_unlock(segment);
    wakeup_waiting(segment, VICTIM);
}

static void kill_everywhere(void (*prepare)(void), void (*operation)(void))
{
    int stores = 0;

    locked_operation = operation;
    for (bool killed = true; killed;) {
        set_up();
        prepare();

        struct watched watched[] = { { segment, segment->size },
                                     { &segment->targets[OLD_NAME], 3 * sizeof *segment->targets } };
        killed = victim_kill_after(++stores, operate, watched, COUNT_OF(watched));
        check_the_repair();
        check_nothing_leaked();
        segment_tear_down();
    }
    cr_assert_gt(stores, 5);
}

static void take_one(void)
{
    slots_take(segment, VICTIM);
}

static void release_it(void)
{
    slots_release(segment, 1);
}

static void take_and_release(void)
{
    take_one();
    release_it();
}

static void take_and_label(void)
{
    slots_label(segment, slots_take(segment, VICTIM), "first", "first");
}

static void label_anew(void)
{
    slots_label(segment, 1, "the second", "the second");
}

static void publish_demand(void)
{
    *slots_demand(segment, VICTIM) = (struct demand){ .submits = 3, .targets = 1, .is_committing = true };
}

static void use_lanes(void)
{
    struct lane_use other = { .tenant = 9, .target = use.target };

    lanes_enter(segment, VICTIM, &use, 1);
    lanes_leave(segment, lanes_enter(segment, VICTIM, &other, 1));
    lanes_leave(segment, lanes_enter(segment, VICTIM, &use, 2));
}

static void die_inside_the_lock(void)
{
    take_one();

    pid_t child = victim_fork();
    if (child == 0) {
        segment_lock(segment);
        sem_trywait(&segment->free_slots);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

Test(segment_kills, while_taking)
{
    kill_everywhere(take_one, take_one);
    kill_everywhere(take_and_release, take_one);
}

Test(segment_kills, while_releasing)
{
    kill_everywhere(take_and_label, release_it);
}

Test(segment_kills, while_labelling)
{
    kill_everywhere(take_and_label, label_anew);
}

Test(segment_kills, while_saying_what_it_waits_for)
{
    kill_everywhere(take_one, publish_demand);
}

Test(segment_kills, while_using_lanes)
{
    kill_everywhere(take_one, use_lanes);
}

static void enter_new_target(void)
{
    targets_enter(segment, FIRST_LEASE + VICTIM, NEW_NAME, SECOND, 0);
}

Test(segment_kills, while_reusing_the_entry_of_a_target)
{
    kill_everywhere(take_one, enter_new_target);
}

Test(segment_kills, while_repairing_after_another_kill)
{
    kill_everywhere(die_inside_the_lock, publish_demand);
}

Test(segment_kills, a_stopped_holder_is_named_and_not_waited_for)
{
    int stuck = 0;

    set_up();
    cr_assert_eq(segment_stuck_holder(segment), 0);
    pid_t victim = victim_fork();
    if (victim == 0) {
        segment_lock(segment);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(victim, NULL, WUNTRACED);
    cr_assert_not(segment_reclaim(segment, VICTIM, &stuck));
    cr_assert_eq(stuck, victim);
    victim_kill(victim);
    check_nothing_leaked();
    segment_tear_down();
}
