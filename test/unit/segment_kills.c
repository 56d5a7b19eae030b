/* Kills real processes inside the shared memory's operations, and checks that nothing leaks. */
#include <criterion/criterion.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "shm/layout.h"

enum { SLOTS = 4, VICTIM = 0, SURVIVOR = 1, LANE = 0 };

static const struct lane_limits limits = { .concurrent = 100 };
static struct segment *segment;

TestSuite(segment_kills, .timeout = 60);

static void create(void)
{
    segment = memory_require(segment_create(2, SLOTS));
    worker_entry_assign(segment, 1);
    worker_entry_assign(segment, 2);
    lanes_find(segment, "first");
}

static pid_t fork_victim(void)
{
    pid_t child = fork();

    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    else
        cr_assert_gt(child, 0);
    return child;
}

static void kill_victim(pid_t victim)
{
    kill(victim, SIGKILL);
    waitpid(victim, NULL, 0);
}

/* The survivor, which has taken no slot, can take each exactly once. */
static void check_nothing_leaked(void)
{
    unsigned taken = 0, count = 0;
    int stuck;

    cr_assert(segment_reclaim(segment, VICTIM, &stuck));
    cr_assert_eq(poll(&(struct pollfd){ wakeup_fd(segment, SURVIVOR), POLLIN, 0 }, 1, 0), 1);
    for (int slot; count <= SLOTS && (slot = slots_take(segment, SURVIVOR)) != SLOT_NONE; count++)
        taken |= 1U << slot;
    cr_assert(count == SLOTS && taken == (1U << SLOTS) - 1, "took %u slots: %x", count, taken);
    cr_assert_eq(lanes_room(segment, LANE, limits, 0), limits.concurrent);
    cr_assert_eq(lanes_find(segment, "second"), 1);
}

static void take_one(void)
{
    slots_take(segment, VICTIM);
}

static void want_three(void)
{
    slots_want(segment, VICTIM, 3);
}

static void want_none(void)
{
    slots_want(segment, VICTIM, 0);
}

static void release_first(void)
{
    slots_release(segment, VICTIM, 0);
}

static void keep_survivor_waiting(void)
{
    slots_want(segment, VICTIM, SLOTS);
    slots_want(segment, SURVIVOR, 2);
}

static void take_all_before_survivor(void)
{
    for (int i = 0; i < SLOTS; i++)
        take_one();
    slots_want(segment, SURVIVOR, 2);
}

static void use_lanes(void)
{
    lanes_enter(segment, VICTIM, LANE, limits, 3, 0);
    lanes_leave(segment, VICTIM, LANE, 1);
    lanes_find(segment, "second");
}

static void die_inside_the_lock(void)
{
    take_one();
    slots_want(segment, SURVIVOR, 1);

    pid_t child = fork_victim();
    if (child == 0) {
        segment_lock(segment);
        sem_trywait(&segment->free_slots);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

/* Whether any of the memory that these operations write has changed since the last call. */
static bool has_changed(void)
{
    static char before[1 << 16];
    static unsigned holds_before;
    size_t size = (size_t)((char *)&segment->lanes[2] - (char *)segment);
    bool changed = memcmp(before, segment, size) != 0 || holds_before != segment->lane_holds[LANE];

    memcpy(before, segment, size);
    holds_before = segment->lane_holds[LANE];
    return changed;
}

/* Steps the victim one instruction at a time, and kills it right after that many stores. A kill between two
 * stores is the same as one after the first, so this covers every instruction. False if it finished first. */
static bool kill_after(int stores, void (*operation)(void))
{
    pid_t victim = fork_victim();
    int status;

    if (victim == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
            _exit(1);
        operation();
        _exit(0);
    }
    waitpid(victim, &status, 0);
    if (!WIFSTOPPED(status))
        cr_skip_test("ptrace is not allowed here");
    for (has_changed(); stores > 0 && WIFSTOPPED(status); stores -= has_changed()) {
        ptrace(PTRACE_SINGLESTEP, victim, NULL, NULL);
        waitpid(victim, &status, 0);
    }
    if (WIFSTOPPED(status))
        kill_victim(victim);
    return WIFSTOPPED(status);
}

static void kill_everywhere(void (*prepare)(void), void (*operation)(void))
{
    int stores = 0;

    for (bool killed = true; killed;) {
        create();
        prepare();
        killed = kill_after(++stores, operation);
        /* A living worker meets the dead lock before the master does. */
        cr_assert_eq(slots_active(segment), slots_list(segment, (struct slot_view[SLOTS]){ 0 }));
        check_nothing_leaked();
        segment_destroy(segment);
    }
    cr_assert_gt(stores, 5);
}

Test(segment_kills, while_taking)
{
    kill_everywhere(take_one, take_one);
    kill_everywhere(want_three, take_one);
}

Test(segment_kills, while_wanting)
{
    kill_everywhere(take_one, want_three);
    kill_everywhere(keep_survivor_waiting, want_none);
}

Test(segment_kills, while_releasing)
{
    kill_everywhere(take_one, release_first);
    kill_everywhere(take_all_before_survivor, release_first);
}

Test(segment_kills, while_using_lanes)
{
    kill_everywhere(take_one, use_lanes);
}

Test(segment_kills, while_repairing_after_another_kill)
{
    kill_everywhere(die_inside_the_lock, want_none);
}

Test(segment_kills, a_stopped_holder_is_named_and_not_waited_for)
{
    int stuck = 0;

    create();
    cr_assert_eq(segment_stuck_holder(segment), 0);
    pid_t victim = fork_victim();
    if (victim == 0) {
        segment_lock(segment);
        raise(SIGSTOP);
        _exit(0);
    }
    waitpid(victim, NULL, WUNTRACED);
    cr_assert_not(segment_reclaim(segment, VICTIM, &stuck));
    cr_assert_eq(stuck, victim);
    kill_victim(victim);
    check_nothing_leaked();
    segment_destroy(segment);
}
