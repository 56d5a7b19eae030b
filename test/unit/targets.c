#include <criterion/criterion.h>
#include <ctype.h>
#include <limits.h>

#include "base/memory.h"
#include "shm/target_table.h"
#include "test/unit/segment_fixture.h"

#define NOW DAY
#define BUNCHING (100 * MILLISECOND)

enum { NAME = 7, OLD_LEASE = FIRST_LEASE, NEW_LEASE = FIRST_LEASE + 1 };

static struct shared_target *target;

static struct shared_target *enter(int64_t lease, uint64_t name)
{
    return targets_enter(segment, lease, name, 0, NOW);
}

static void set_up(void)
{
    segment_set_up(2, 16);
    target = enter(OLD_LEASE, NAME);
}

TestSuite(targets, .init = set_up, .fini = segment_tear_down, .timeout = 60);

static struct shared_target *with_spacing(usec spacing)
{
    static uint64_t name = 1000;

    return targets_enter(segment, OLD_LEASE, name++, spacing, NOW);
}

static unsigned call_all(usec now)
{
    unsigned calls = target_calls_allowed(target, now);

    target_book(target, (int)calls, now);
    return calls;
}

static void fail_calls(enum purpose purpose, int count, usec now)
{
    while (count-- > 0)
        target_report(target, purpose, CALL_FAILED, now);
}

Test(targets, the_rate_holds_over_time_and_idleness_earns_nothing)
{
    static const struct {
        usec spacing, span;
        unsigned calls, at_once; /* those of the span, and those that bunch at its start */
    } cases[] = {
        { MILLISECOND, 10 * SECOND, 10000, 101 },
        { 20 * MILLISECOND, 10 * SECOND, 500, 6 },
        { SECOND, 10 * SECOND, 10, 1 },
        { MINUTE, 3 * MINUTE, 3, 1 },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        target = with_spacing(cases[i].spacing);

        unsigned first = call_all(NOW), later = 0;
        for (usec now = NOW; now <= NOW + cases[i].span; now += 10 * MILLISECOND)
            later += call_all(now);
        cr_expect(first == cases[i].at_once && later == cases[i].calls, "case %zu: %u, %u", i, first, later);
        cr_expect_eq(target_calls_allowed(target, target_next_call(target) - 1), 0, "case %zu", i);
        cr_expect_eq(target_calls_allowed(target, target_next_call(target)), 1, "case %zu", i);
        cr_expect_eq(call_all(NOW + DAY), first, "case %zu", i);
    }
}

Test(targets, without_a_rate_calls_are_not_counted)
{
    target_book(target, 1000000, NOW);
    cr_assert_eq(target_calls_allowed(target, NOW), UINT_MAX);
}

Test(targets, a_call_that_was_not_made_is_given_back_and_earns_no_more)
{
    target = with_spacing(MINUTE);
    cr_assert_eq(call_all(NOW), 1);
    target_book(target, -1, NOW + SECOND);
    cr_assert_eq(target_calls_allowed(target, NOW + SECOND), 1);
    target_book(target, -9, NOW + SECOND);
    cr_assert_eq(call_all(NOW + SECOND), 1);
    cr_assert_eq(call_all(NOW + MINUTE), 0);
}

Test(targets, a_new_rate_applies_at_once)
{
    /* One call is made, and the reload comes a second later. */
    static const struct {
        usec before, after, next_call;
    } cases[] = {
        { HOUR, MILLISECOND, SECOND },          { HOUR, 0, SECOND },
        { HOUR, MINUTE, MINUTE - BUNCHING },    { MINUTE, MINUTE, MINUTE - BUNCHING },
        { MILLISECOND, HOUR, HOUR - BUNCHING },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        usec next_call = NOW + cases[i].next_call;

        target = with_spacing(cases[i].before);
        target_book(target, 1, NOW);
        cr_assert_eq(targets_enter(segment, NEW_LEASE, target->name, cases[i].after, NOW + SECOND), target);
        cr_expect_gt(target_calls_allowed(target, next_call), 0, "case %zu", i);
        cr_expect(cases[i].next_call == SECOND || target_calls_allowed(target, next_call - 1) == 0,
                  "case %zu", i);
    }
}

Test(targets, an_older_worker_does_not_bring_the_old_rate_back)
{
    targets_enter(segment, NEW_LEASE, NAME, MINUTE, NOW);
    cr_assert_eq(enter(OLD_LEASE, NAME), target);
    cr_assert_eq(call_all(NOW), 1);
}

Test(targets, retry_after_holds_back_other_tasks_for_up_to_a_minute)
{
    static const struct {
        usec first, second, held; /* the second comes a second later */
    } cases[] = {
        { 5 * SECOND, 0, 5 * SECOND },
        { MINUTE, 0, MINUTE },
        { DAY, 0, MINUTE },
        { 30 * SECOND, SECOND, 30 * SECOND },
        { 5 * SECOND, 30 * SECOND, 31 * SECOND },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        target = with_spacing(i % 2 ? SECOND : 0);
        target_hold(target, cases[i].first, NOW);
        target_hold(target, cases[i].second, NOW + SECOND);
        target_report(target, PURPOSE_SEND, CALL_ANSWERED, NOW + SECOND);
        targets_enter(segment, NEW_LEASE, target->name, MILLISECOND, NOW + SECOND);
        cr_expect_eq(target_next_call(target), NOW + cases[i].held, "case %zu", i);
        cr_expect_eq(target_calls_allowed(target, NOW + cases[i].held - 1), 0, "case %zu", i);
        cr_expect_gt(target_calls_allowed(target, NOW + cases[i].held), 0, "case %zu", i);
    }
}

Test(targets, sends_and_queries_are_judged_apart)
{
    /* A call was answered, failed or timed out: a capital for a send, a small letter for a query. */
    static const struct {
        const char *calls;
        bool sends_down, queries_down, ailing;
    } cases[] = {
        { "FFFF", false, false, false },      { "FFFFF", true, false, true },
        { "FFFFAFFFF", false, false, false }, { "FTFTF", true, false, true },
        { "FFFFFA", false, false, false },    { "FaFaFaFaFa", true, false, true },
        { "FFFFffff", false, false, false },  { "fAfAfAfAfA", false, true, true },
        { "FFFFFfffffa", true, false, true }, { "T", false, false, true },
        { "Ta", false, false, true },         { "TA", false, false, false },
        { "TF", false, false, false },        { "t", false, false, false },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        target = with_spacing(0);
        for (const char *call = cases[i].calls; *call != '\0'; call++)
            target_report(target, isupper(*call) ? PURPOSE_SEND : PURPOSE_QUERY,
                          tolower(*call) == 'a'   ? CALL_ANSWERED
                          : tolower(*call) == 'f' ? CALL_FAILED
                                                  : CALL_TIMED_OUT,
                          NOW);
        cr_expect(target_is_down(target, PURPOSE_SEND) == cases[i].sends_down &&
                      target_is_down(target, PURPOSE_QUERY) == cases[i].queries_down &&
                      target_is_ailing(target, PURPOSE_QUERY) == cases[i].ailing,
                  "%s", cases[i].calls);
    }
}

Test(targets, the_pause_after_a_probe_grows_and_runs_from_its_end)
{
    static const usec pauses[] = { 1, 2, 4, 5, 5, 5 };
    usec now = NOW;

    for (int outage = 0; outage < 2; outage++) {
        fail_calls(PURPOSE_SEND, 12, now); /* all were under way when it went down */
        for (size_t probe = 0; probe < COUNT_OF(pauses); probe++) {
            cr_assert_eq(target->health[PURPOSE_SEND].next_probe, now + pauses[probe] * SECOND, "probe %zu",
                         probe);
            now += pauses[probe] * SECOND + 30 * SECOND;
            fail_calls(PURPOSE_SEND, 1, now);
        }
        cr_assert_leq(target->health[PURPOSE_QUERY].next_probe, NOW);
        target_report(target, PURPOSE_SEND, CALL_ANSWERED, now);
    }
}

Test(targets, names_that_collide_keep_entries_of_their_own)
{
    static const uint64_t names[] = { 0, NAME + TARGETS_MAX, NAME + 1, TARGETS_MAX - 1, 2 * TARGETS_MAX - 1 };
    struct shared_target *entries[COUNT_OF(names)];

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        entries[i] = enter(OLD_LEASE, names[i]);
        cr_assert_neq(entries[i], target);
        for (size_t j = 0; j <= i; j++)
            cr_assert_eq(enter(NEW_LEASE, names[j]) == entries[i], i == j, "names %zu and %zu", i, j);
    }
}

Test(targets, what_is_known_outlasts_the_workers)
{
    fail_calls(PURPOSE_SEND, 5, NOW);
    reclaim(0);
    cr_assert_eq(enter(NEW_LEASE, NAME), target);
    cr_assert(target_is_down(target, PURPOSE_SEND));
}

Test(targets, an_entry_is_reused_once_no_living_worker_has_it)
{
    struct shared_target *kept = enter(NEW_LEASE, NAME + TARGETS_MAX);

    fail_calls(PURPOSE_SEND, 5, NOW);
    target_hold(target, MINUTE, NOW);
    target->paused = true;
    target->counters.outcomes[OUTCOME_FAILED]++;
    cr_assert_neq(enter(NEW_LEASE, NAME + 2 * TARGETS_MAX), target);

    reclaim(0);
    cr_assert_eq(enter(NEW_LEASE, NAME + TARGETS_MAX), kept, "a name that has an entry got another");
    cr_assert_eq(enter(NEW_LEASE, NAME + 3 * TARGETS_MAX), target);
    cr_assert(!target_is_ailing(target, PURPOSE_QUERY) && !target->paused &&
              target_calls_allowed(target, NOW) > 0);
    cr_assert_eq(target->counters.outcomes[OUTCOME_FAILED], 0);
}

Test(targets, a_full_table_says_so_until_a_reload_has_freed_it)
{
    for (uint64_t name = 1; name <= TARGETS_MAX; name++)
        if (enter(OLD_LEASE, name) == NULL)
            cr_assert_fail("no room for name %lu", name);
    cr_assert_null(enter(NEW_LEASE, TARGETS_MAX + 1));
    cr_assert_eq(enter(NEW_LEASE, NAME), target);
    reclaim(0);
    cr_assert_not_null(enter(NEW_LEASE, TARGETS_MAX + 1));
}
