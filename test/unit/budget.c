/* When a pool's budget has room for large tasks. */
#include <criterion/criterion.h>

#include "schedule/budget.h"

enum { MIB = 1 << 20 };

TestSuite(budget, .timeout = 60);

static struct weighed_claim claim_at(const struct budget *budget, size_t held, usec now)
{
    struct grants grants = { .weight = held };
    struct levels levels = { .grants = &grants };
    struct lane lane = { 0 };
    struct level level = { .levels = &levels, .lane = &lane, .want.granted = 1 };
    struct weighed_claim *begun = budget_begin_claim(budget, &level, (struct opening){ 0 }, now);
    struct weighed_claim demand = { .room = begun->room, .began_at = begun->began_at };

    free(begun->claim.tasks);
    free(begun);
    return demand;
}

Test(budget, a_commit_gets_what_is_left_up_to_its_share)
{
    struct budget budget = { .size = (size_t)128 * MIB };

    cr_assert_eq(claim_at(&budget, 0, SECOND).room, (size_t)16 * MIB);
    cr_assert_eq(claim_at(&budget, budget.size - 1, SECOND).room, 1);
    cr_assert_eq(claim_at(&budget, budget.size + 1, SECOND).room, 0);
}

Test(budget, a_claim_that_only_met_a_pause_begins_no_other)
{
    struct budget budget = { .size = MIB };
    struct weighed_claim full = claim_at(&budget, MIB, SECOND);
    usec opens = budget_close(&budget, &full, 2 * SECOND);
    struct weighed_claim early = claim_at(&budget, 0, opens - 1);

    cr_assert_gt(opens, 2 * SECOND);
    cr_assert_eq(early.room, 0);
    cr_assert_eq(budget_close(&budget, &early, opens + 1), opens);
    cr_assert_eq(claim_at(&budget, 0, opens + 1).room, MIB);

    full = claim_at(&budget, MIB, opens);
    cr_assert_gt(budget_close(&budget, &full, opens + 1), opens + 1);
}
