/* Plans for scenes drawn at random, and holds each outcome against the rules. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "test/unit/plan_scene.h"

enum { SCENES = 50000 };

static unsigned seed, state;

#define HOLDS(condition)                                                                                     \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            cr_assert_fail("seed %u: not so: %s", seed, #condition);                                         \
    } while (0)

TestSuite(plan_model, .timeout = 60);

static unsigned below(unsigned bound)
{
    return (unsigned)rand_r(&state) % bound;
}

static bool one_in(unsigned count)
{
    return below(count) == 0;
}

static struct scene_target draw_target(unsigned size)
{
    struct scene_target target = { 0 };

    if (one_in(8))
        return (struct scene_target){ .ignores_reserve = true };
    target.limit = one_in(4) ? 1 + below(size + 1) : 0;
    target.calls = one_in(6) ? 1 + below(4) : 0;
    target.paused = one_in(12);
    target.timed_out = one_in(6);
    target.down[PURPOSE_SEND] = one_in(6);
    target.down[PURPOSE_QUERY] = one_in(12);
    target.probe_is_due = one_in(2);
    return target;
}

static struct scene draw_scene(void)
{
    static const unsigned sizes[] = { 1, 2, 3, 4, 5, 8, 16, 16, 64 };
    struct scene scene = { .size = sizes[below(COUNT_OF(sizes))] };
    unsigned room = below(scene.size + 1), unheld = scene.size;

    for (size_t i = 0; i < TARGETS; i++)
        scene.targets[i] = draw_target(scene.size);
    for (struct ask *ask = scene.asks; ask < scene.asks + ASKS; ask++) {
        ask->tenant = below(TENANTS);
        ask->target = below(TARGETS);
        ask->holds = one_in(2) ? below(room + 1) : 0;
        ask->wants = below(one_in(2) ? 3 : scene.size + 2);
        ask->priority = (int)below(3) - 1;
        ask->purpose = one_in(4) ? PURPOSE_QUERY : PURPOSE_SEND;
        ask->untried = ask->purpose == PURPOSE_SEND && one_in(2);
        ask->has_more = ask->wants > 0 && one_in(4);
        room -= ask->holds;
        unheld -= ask->holds;
        if (ask->holds > 0 && scene.size >= 4 &&
            scene_target_is_ailing(&scene.targets[ask->target], ask->purpose))
            scene.ailing_in_reserve = one_in(4);
    }
    scene.committing = one_in(4) ? below(unheld + 1) : 0;
    return scene;
}

/* Counted from the wants' answers, and not by the plan. */
struct tally {
    unsigned held, granted, in_reserve;
    unsigned ailing, ailing_granted, ailing_in_reserve;
    struct {
        unsigned held, granted[PURPOSES];
    } targets[TARGETS];
    struct {
        unsigned held, granted, in_reserve;
    } lanes[TENANTS][TARGETS];
};

static struct tally tally_of(const struct scene *scene, const struct want *wants)
{
    struct tally tally = { .ailing_in_reserve = scene->ailing_in_reserve };

    for (size_t i = 0; i < ASKS; i++) {
        const struct ask *ask = &scene->asks[i];
        unsigned granted = wants[i].granted, in_reserve = wants[i].granted_in_reserve;

        tally.held += ask->holds + granted;
        tally.granted += granted;
        tally.in_reserve += in_reserve;
        tally.targets[ask->target].held += ask->holds + granted;
        tally.targets[ask->target].granted[ask->purpose] += granted;
        tally.lanes[ask->tenant][ask->target].held += ask->holds + granted;
        tally.lanes[ask->tenant][ask->target].granted += granted;
        tally.lanes[ask->tenant][ask->target].in_reserve += in_reserve;
        if (scene_target_is_ailing(&scene->targets[ask->target], ask->purpose)) {
            tally.ailing += ask->holds + granted;
            tally.ailing_granted += granted;
            tally.ailing_in_reserve += in_reserve;
        }
    }
    return tally;
}

static void check_bounds(const struct scene *scene, const struct tally *tally)
{
    unsigned open = scene->size - scene->size / 4, before = tally->held - tally->granted;

    HOLDS(tally->held + scene->committing <= scene->size);
    HOLDS(tally->in_reserve == MAX(tally->held, open) - MAX(before, open));
    HOLDS(tally->ailing_granted == 0 || tally->ailing <= MAX(scene->size / 4, 1));
    HOLDS(tally->ailing_in_reserve <= 1);
    for (size_t i = 0; i < TARGETS; i++) {
        const struct scene_target *target = &scene->targets[i];
        const unsigned *granted = tally->targets[i].granted;
        unsigned calls = granted[PURPOSE_SEND] + granted[PURPOSE_QUERY];

        HOLDS(calls == 0 || !target->paused);
        HOLDS(calls == 0 || target->limit == 0 || tally->targets[i].held <= target->limit);
        HOLDS(target->calls == 0 || calls <= target->calls);
        for (enum purpose purpose = 0; purpose < PURPOSES; purpose++)
            HOLDS(!target->down[purpose] || granted[purpose] <= target->probe_is_due);
        for (size_t tenant = 0; tenant < TENANTS && target->limit == 0 && !target->ignores_reserve; tenant++)
            HOLDS(tally->lanes[tenant][i].in_reserve == 0 || tally->lanes[tenant][i].held == 1);
    }
}

static bool has_untried(const struct scene *scene, unsigned target)
{
    for (const struct ask *ask = scene->asks; ask < scene->asks + ASKS; ask++)
        if (ask->target == target && ask->untried && ask->wants > 0)
            return true;
    return false;
}

/* Whether the rules would let it have one more slot. */
static bool may_start(const struct scene *scene, const struct tally *tally, const struct ask *ask)
{
    const struct scene_target *target = &scene->targets[ask->target];
    const unsigned *granted = tally->targets[ask->target].granted;
    bool in_reserve = tally->held >= scene->size - scene->size / 4;

    if (target->paused ||
        (target->calls > 0 && granted[PURPOSE_SEND] + granted[PURPOSE_QUERY] == target->calls))
        return false;
    if (target->down[ask->purpose] && granted[ask->purpose] == target->probe_is_due)
        return false;
    if (target->down[PURPOSE_SEND] && ask->purpose == PURPOSE_SEND && !ask->untried &&
        has_untried(scene, ask->target))
        return false;
    if (scene_target_is_ailing(target, ask->purpose) &&
        (tally->ailing >= MAX(scene->size / 4, 1) || (in_reserve && tally->ailing_in_reserve > 0)))
        return false;
    if (tally->held + scene->committing == scene->size)
        return false;
    if (target->limit > 0)
        return tally->targets[ask->target].held < target->limit;
    return !in_reserve || target->ignores_reserve || tally->lanes[ask->tenant][ask->target].held == 0;
}

/* By a higher priority of its tenant, which got all that it claimed and has more tasks. */
static bool is_outranked(const struct scene *scene, const struct want *wants, const struct ask *ask)
{
    for (size_t i = 0; i < ASKS; i++)
        if (scene->asks[i].tenant == ask->tenant && wants[i].has_more && wants[i].priority > ask->priority &&
            wants[i].granted == wants[i].wanted)
            return true;
    return false;
}

static void check_answers(const struct scene *scene, const struct tally *tally, const struct want *wants)
{
    for (size_t i = 0; i < ASKS; i++) {
        const struct ask *ask = &scene->asks[i];

        HOLDS(wants[i].granted <= ask->wants);
        if (wants[i].granted == ask->wants)
            continue;
        HOLDS(wants[i].obstacle != OBSTACLE_NONE);
        HOLDS(!may_start(scene, tally, ask) || is_outranked(scene, wants, ask));
    }
}

Test(plan_model, no_rule_is_broken_and_no_slot_idles_that_a_want_may_use)
{
    unsigned met[OBSTACLE_SLOTS + 1] = { 0 };

    for (seed = 1; seed <= SCENES; seed++) {
        struct planned planned;

        state = seed;
        struct scene scene = draw_scene();
        scene_set(&scene, &planned);
        scene_plan(&planned, below(ORDERS));

        struct tally tally = tally_of(&scene, planned.wants);
        check_bounds(&scene, &tally);
        check_answers(&scene, &tally, planned.wants);
        met[planned.wants[0].obstacle]++;
    }
    for (size_t obstacle = 0; obstacle < COUNT_OF(met); obstacle++)
        cr_expect_gt(met[obstacle], SCENES / 100, "obstacle %zu is seldom met", obstacle);
}
