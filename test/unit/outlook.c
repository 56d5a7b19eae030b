#include "run/jobs/outlook.h"

#include <criterion/criterion.h>

TestSuite(outlook, .timeout = 60);

Test(outlook, far_looks_pause_only_after_two_slow_ones)
{
    struct outlook outlook = { 0 };
    struct taking taking = { .far_look_took = 100 };

    outlook_learn(&outlook, &taking, outlook_guide(&outlook, &taking, DAY), DAY);
    outlook_guide(&outlook, &taking, DAY);
    cr_assert(taking.looks_far);

    taking.far_look_took = 10 * MILLISECOND;
    outlook_learn(&outlook, &taking, 0, DAY);
    cr_assert_eq(outlook.looks_far_at, 0);
    outlook_learn(&outlook, &taking, 0, DAY);
    taking.looks_far = false;
    outlook_hear(&outlook, (struct job_level){ STAGE_UNTRIED, 5, 70 });
    outlook_hear(&outlook, (struct job_level){ STAGE_UNTRIED, 5, 90 });
    outlook_guide(&outlook, &taking, DAY + SECOND - 1);
    cr_assert(!taking.looks_far && taking.levels.count == 1 && taking.levels.items[0].head == 70);
    taking_clear(&taking);
    outlook_guide(&outlook, &taking, DAY + SECOND);
    cr_assert(taking.looks_far);
    outlook_free(&outlook);
}

Test(outlook, a_take_moves_heads_on_but_never_past_news_that_came_meanwhile)
{
    struct outlook outlook = { 0 };
    struct taking taking = { 0 };

    for (int priority = 0; priority < 3; priority++)
        outlook_hear(&outlook, (struct job_level){ STAGE_UNTRIED, priority, 10 });
    uint64_t guided = outlook_guide(&outlook, &taking, DAY);
    outlook_hear(&outlook, (struct job_level){ STAGE_UNTRIED, 1, 15 });
    job_levels_add(&taking.levels, (struct job_level){ STAGE_UNTRIED, 1, 50 });
    job_levels_add(&taking.levels, (struct job_level){ STAGE_UNTRIED, 2, 60 });
    outlook_learn(&outlook, &taking, guided, DAY);

    cr_assert_eq(outlook.levels.count, 2);
    cr_assert(outlook.levels.items[0].priority == 1 && outlook.levels.items[0].head <= 15);
    cr_assert(outlook.levels.items[1].priority == 2 && outlook.levels.items[1].head == 60);
    taking_clear(&taking);
    outlook_free(&outlook);
}
