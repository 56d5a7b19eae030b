/* Workers read a store whose clock is stepped, and are held against the time that has truly passed. */
#include <criterion/criterion.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/steady.h"

#define START (20000 * DAY)

struct worker {
    struct steady steady;
    usec booted; /* the true time at which its monotonic clock read 0 */
};

static usec truth = START;
static struct {
    usec error, gained, lost;
} store;
static struct worker one = { .booted = START - HOUR }, other = { .booted = START - 9 * DAY };

TestSuite(steady, .timeout = 60);

static usec monotonic(const struct worker *worker)
{
    return truth - worker->booted;
}

/* The question and the answer each take that long on their way. */
static struct clock_reading ask(const struct worker *worker, usec there, usec back)
{
    struct clock_reading reading = { .wall = truth + there + store.error,
                                     .gained = store.gained,
                                     .lost = store.lost,
                                     .asked_at = monotonic(worker) };

    truth += there + back;
    reading.answered_at = monotonic(worker);
    return reading;
}

static usec look_slowly(struct worker *worker, usec there, usec back)
{
    truth += SECOND;

    struct clock_reading reading = ask(worker, there, back);
    return steady_learn(&worker->steady, &reading);
}

static usec look(struct worker *worker)
{
    return look_slowly(worker, 0, 0);
}

static void tell_store(const struct worker *worker)
{
    store.gained = MAX(store.gained, worker->steady.gained);
    store.lost = MAX(store.lost, worker->steady.lost);
}

static usec ahead(const struct worker *worker)
{
    return steady_now(&worker->steady, monotonic(worker)) - truth;
}

static usec latest_ahead(const struct worker *worker)
{
    return steady_latest(&worker->steady, monotonic(worker)) - truth;
}

static bool knows_the_wall(const struct worker *worker)
{
    return steady_wall(&worker->steady, monotonic(worker)) == truth + store.error;
}

Test(steady, steps_either_way_are_left_out)
{
    static const usec steps[] = { HOUR, 0, -HOUR, -3 * DAY, SECOND, -SECOND, 3650 * DAY, 0, -3650 * DAY };
    usec forward = 0;

    cr_assert_eq(look(&one), 0);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        store.error += steps[i];
        forward += MAX(steps[i], 0);
        cr_expect_eq(look(&one), steps[i], "step %zu", i);
        cr_expect_eq(look(&one), 0, "step %zu was seen twice", i);
        if (i % 2 == 0)
            tell_store(&one);
        cr_expect(ahead(&one) == 0 && knows_the_wall(&one), "step %zu", i);
        cr_expect_eq(latest_ahead(&one), forward, "step %zu", i);
    }
}

Test(steady, drift_is_followed_and_is_no_step)
{
    static const usec drifts[] = { 500, -500, 100 * MILLISECOND, -100 * MILLISECOND };

    look(&one);
    for (size_t i = 0; i < COUNT_OF(drifts); i++) {
        for (int second = 0; second < 1000; second++) {
            store.error += drifts[i];
            if (look(&one) != 0 || ahead(&one) != store.error)
                cr_assert_fail("drift %zu, second %d", i, second);
        }
    }
}

Test(steady, a_slow_reading_moves_nothing)
{
    static const usec delays[][2] = { { 5 * SECOND, 0 }, { 0, 5 * SECOND }, { MINUTE, MINUTE } };

    look(&one);
    for (size_t i = 0; i < COUNT_OF(delays); i++) {
        cr_expect_eq(look_slowly(&one, delays[i][0], delays[i][1]), 0, "case %zu", i);
        cr_expect_eq(ahead(&one), 0, "case %zu", i);
    }
}

Test(steady, what_a_slow_reading_hides_of_a_step_is_found_by_the_next)
{
    static const usec steps[] = { HOUR, -HOUR, 2 * SECOND, -2 * SECOND };

    look(&one);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        store.error += steps[i];

        usec seen = look_slowly(&one, 3 * SECOND, 3 * SECOND);
        cr_expect_eq(ahead(&one), 0, "step %zu", i);
        cr_expect_eq(seen + look(&one), steps[i], "step %zu", i);
        cr_expect(ahead(&one) == 0 && knows_the_wall(&one), "step %zu", i);
    }
}

Test(steady, a_slow_first_reading_never_puts_it_ahead)
{
    look_slowly(&one, 0, 2 * SECOND);
    look_slowly(&other, 2 * SECOND, 0);
    cr_expect(ahead(&one) <= 0 && ahead(&other) <= 0);
    look(&one);
    look(&other);
    cr_expect(ahead(&one) <= 0 && ahead(&other) <= 0 && knows_the_wall(&one) && knows_the_wall(&other));
}

Test(steady, a_reading_from_before_a_step_does_not_undo_it)
{
    look(&one);

    struct clock_reading stale = ask(&one, MILLISECOND, 0);
    store.error += HOUR;
    cr_assert_eq(look(&one), HOUR);
    stale.answered_at = monotonic(&one);
    cr_expect_eq(steady_learn(&one.steady, &stale), 0);
    cr_expect(ahead(&one) == 0 && knows_the_wall(&one));
}

Test(steady, two_workers_count_a_step_once)
{
    static const struct {
        usec step;
        bool both_see_it;
    } cases[] = { { HOUR, true }, { HOUR, false }, { -DAY, true }, { -DAY, false } };

    look(&one);
    look(&other);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store.error += cases[i].step;
        look(&one);
        if (!cases[i].both_see_it)
            tell_store(&one);
        cr_expect_eq(look(&other), cases[i].both_see_it ? cases[i].step : 0, "case %zu", i);
        tell_store(&one);
        tell_store(&other);
        cr_expect(look(&one) == 0 && look(&other) == 0, "case %zu", i);
        cr_expect(ahead(&one) == 0 && ahead(&other) == 0, "case %zu", i);
        cr_expect_eq(store.gained - store.lost, store.error, "case %zu", i);
    }
}

Test(steady, a_new_worker_leaves_out_the_steps_before_its_time)
{
    store.gained = 3 * HOUR;
    store.lost = HOUR;
    store.error = 2 * HOUR;
    cr_expect_eq(look(&one), 0);
    cr_expect(ahead(&one) == 0 && knows_the_wall(&one));
    cr_expect_eq(latest_ahead(&one), 3 * HOUR);
}

Test(steady, news_of_one_step_does_not_hide_the_next)
{
    look(&one);
    look(&other);
    store.error += SECOND;
    look(&one);
    tell_store(&one);
    store.error += HOUR;
    look(&other);
    cr_expect_eq(ahead(&other), 0, "it is %lld s ahead", (long long)(ahead(&other) / SECOND));
}

/* It cannot tell that from a step. So nothing may settle early, and no key may seem younger than it is. */
Test(steady, a_frozen_host_errs_on_the_safe_side)
{
    look(&one);
    look(&other);
    truth += HOUR;
    one.booted += HOUR;
    for (int round = 0; round < 3; round++) {
        look(&one);
        tell_store(&one);
        cr_expect_eq(look(&other), 0, "the other took it for a step back");
        tell_store(&other);
        cr_expect(ahead(&one) <= 0 && ahead(&one) == ahead(&other), "round %d", round);
        cr_expect(latest_ahead(&one) == 0 && latest_ahead(&other) == 0, "round %d", round);
        cr_expect(knows_the_wall(&one) && knows_the_wall(&other), "round %d", round);
    }
}

Test(steady, a_slow_first_answer_shows_no_step)
{
    cr_assert(look_slowly(&one, MILLISECOND, 3 * SECOND) == 0);
    cr_assert(look_slowly(&one, MILLISECOND, MILLISECOND) == 0);

    store.error += SECOND; /* and now that it knows the time well, it sees a true one */
    cr_assert(look_slowly(&one, MILLISECOND, MILLISECOND) > SECOND / 2);
}
