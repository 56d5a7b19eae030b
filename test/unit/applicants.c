#include <criterion/criterion.h>

#include "base/memory.h"
#include "schedule/applicants.h"

#define ADMISSION_WAIT (100 * MILLISECOND)
#define DB_TIMEOUT (5 * SECOND)

#define DELIVERY .has_target = true
#define QUICK .is_quick = true
#define MOVING .slots_move = true
#define PASSED_OVER .is_passed_over = true

enum fate { WAITS, QUEUED, REFUSED };

struct row {
    struct prospect prospect;
    enum fate at_once, after_admission_wait, after_db_timeout;
};

TestSuite(applicants, .timeout = 60);

static enum fate fate_of(struct prospect prospect, usec waited, usec admission_wait)
{
    enum refusal refusal;

    prospect.waited = waited;
    prospect.admission_wait = admission_wait;
    prospect.db_timeout = DB_TIMEOUT;
    if (!applicant_judge(&prospect, &refusal))
        return WAITS;
    cr_expect_neq(refusal, REFUSAL_TIMED_OUT);
    return refusal == REFUSAL_QUEUE ? QUEUED : REFUSED;
}

/* Without an admission_wait, each meets at once the fate that it would have met last. */
static void check(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct {
            usec waited, admission_wait;
            enum fate fate;
        } moments[] = {
            { 0, ADMISSION_WAIT, rows[i].at_once },
            { ADMISSION_WAIT - 1, ADMISSION_WAIT, rows[i].at_once },
            { ADMISSION_WAIT, ADMISSION_WAIT, rows[i].after_admission_wait },
            { DB_TIMEOUT - 1, ADMISSION_WAIT, rows[i].after_admission_wait },
            { DB_TIMEOUT, ADMISSION_WAIT, rows[i].after_db_timeout },
            { 0, 0, rows[i].after_db_timeout },
        };

        for (size_t j = 0; j < COUNT_OF(moments); j++) {
            enum fate fate = fate_of(rows[i].prospect, moments[j].waited, moments[j].admission_wait);

            cr_expect_eq(fate, moments[j].fate, "row %zu, moment %zu gave %d", i, j, fate);
        }
    }
}

Test(applicants, a_full_daemon_refuses_after_admission_wait)
{
    static const struct row rows[] = {
        { { OBSTACLE_SLOTS, PASSED_OVER }, WAITS, REFUSED, REFUSED },
        { { OBSTACLE_SLOTS, QUICK }, WAITS, REFUSED, REFUSED },
        { { OBSTACLE_SLOTS, DELIVERY, PASSED_OVER }, WAITS, REFUSED, REFUSED },
        { { OBSTACLE_SLOTS, DELIVERY, QUICK }, WAITS, REFUSED, REFUSED },
        { { OBSTACLE_RESERVE, PASSED_OVER }, WAITS, REFUSED, REFUSED }, /* a tenant's built-in kind */
    };

    check(rows, COUNT_OF(rows));
}

Test(applicants, a_delivery_that_only_the_rules_hold_back_is_queued)
{
    static const struct row rows[] = {
        { { OBSTACLE_TARGET, DELIVERY }, QUEUED, QUEUED, QUEUED },
        { { OBSTACLE_TARGET, DELIVERY, QUICK, MOVING }, QUEUED, QUEUED, QUEUED },
        { { OBSTACLE_LIMIT, DELIVERY }, QUEUED, QUEUED, QUEUED },
        { { OBSTACLE_RESERVE, DELIVERY, MOVING }, QUEUED, QUEUED, QUEUED },

        /* In a lane that turns over quickly, it first waits for a slot. */
        { { OBSTACLE_LIMIT, DELIVERY, QUICK }, WAITS, QUEUED, QUEUED },
        { { OBSTACLE_RESERVE, DELIVERY, QUICK }, WAITS, QUEUED, QUEUED },
        { { OBSTACLE_RESERVE, DELIVERY, QUICK, MOVING, PASSED_OVER }, WAITS, QUEUED, QUEUED },
        { { OBSTACLE_RESERVE, DELIVERY, QUICK, MOVING }, WAITS, WAITS, QUEUED },
    };

    check(rows, COUNT_OF(rows));
}

Test(applicants, slots_that_turn_over_refuse_nobody_before_db_timeout)
{
    static const struct row rows[] = {
        { { OBSTACLE_SLOTS, MOVING, QUICK }, WAITS, WAITS, REFUSED },
        { { OBSTACLE_SLOTS, MOVING, PASSED_OVER }, WAITS, WAITS, REFUSED },
        { { OBSTACLE_RESERVE, MOVING }, WAITS, WAITS, REFUSED },
        { { OBSTACLE_SLOTS, MOVING, DELIVERY }, WAITS, WAITS, REFUSED },
        { { OBSTACLE_SLOTS, MOVING, DELIVERY, PASSED_OVER }, WAITS, QUEUED, REFUSED },
    };

    check(rows, COUNT_OF(rows));
}
