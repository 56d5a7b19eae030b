#include <criterion/criterion.h>
#include <string.h>

#include "base/memory.h"
#include "task/cron.h"

TestSuite(cron, .timeout = 60);

#define BIT(n) (UINT64_C(1) << (n))

static struct cron parsed(const char *line)
{
    struct cron cron;
    struct problem problem;

    cr_assert(cron_parse(&cron, span_of(line), &problem), "%s: %s", line, problem.detail);
    return cron;
}

Test(cron, reads_each_field_into_its_set)
{
    struct cron cron = parsed("0,59 9-11 1,31,L */6 7,3");

    cr_expect_eq(cron.minutes, BIT(0) | BIT(59));
    cr_expect_eq(cron.hours, BIT(9) | BIT(10) | BIT(11));
    cr_expect_eq(cron.days, BIT(1) | BIT(31) | CRON_LAST_DAY);
    cr_expect_eq(cron.months, BIT(1) | BIT(7));
    cr_expect_eq(cron.weekdays, BIT(0) | BIT(3));
}

Test(cron, takes_lines_as_people_write_them)
{
    static const char *const pairs[][2] = {
        { "  05\t09  * *   * \r\n", "5 9 * * *" },
        { "*/20 */8 * * *", "0,20,40 0,8,16 * * *" },
        { "5/20 1-10/4 * * *", "5,25,45 1,5,9 * * *" },
        { "*/60 */24 * * *", "0 0 * * *" },
        { "0 22-2 * nov-Feb *", "0 22,23,0,1,2 * 11,12,1,2 *" },
        { "0 22-4/2 * * *", "0 22,0,2,4 * * *" },
        { "0 0 * * MON-FRI", "0 0 * * 1,2,3,4,5" },
        { "0 0 * * sat-sun", "0 0 * * 0,6" },
        { "0 0 * * Mon-Sun", "0 0 * * *" },
        { "0 0 * * 0-7", "0 0 * * *" },
        { "0 0 * * 5-7", "0 0 * * 0,5,6" },
        { "0 0 * * 7-2", "0 0 * * 0,1,2" },
        { "0 0 * * */2", "0 0 * * 0,2,4,6" },
        { "0 0 * Sept,JANUARY tues,Thurs,wednesday", "0 0 * 1,9 2,3,4" },
        { "0 0 ? * MON", "0 0 * * 1" },
        { "0 0 l * ?", "0 0 L * *" },
        { "@hourly", "0 * * * *" },
        { " @Daily ", "0 0 * * *" },
        { "@midnight", "0 0 * * *" },
        { "@weekly", "0 0 * * SUN" },
        { "@monthly", "0 0 1 * *" },
        { "@yearly", "0 0 1 1 *" },
        { "@annually", "0 0 1 1 *" },
    };

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct cron one = parsed(pairs[i][0]), other = parsed(pairs[i][1]);

        cr_expect(one.minutes == other.minutes && one.hours == other.hours && one.days == other.days &&
                      one.months == other.months && one.weekdays == other.weekdays &&
                      one.either_day == other.either_day,
                  "%s is not %s", pairs[i][0], pairs[i][1]);
    }
}

Test(cron, either_day_will_do_unless_one_begins_with_a_star)
{
    cr_expect(parsed("0 0 13 * FRI").either_day);
    cr_expect(parsed("0 0 30 2 FRI").either_day);
    cr_expect(!parsed("0 0 13 * *").either_day);
    cr_expect(!parsed("0 0 */2 * FRI").either_day);
    cr_expect(!parsed("0 0 29 2 */7").either_day);
}

Test(cron, names_what_is_wrong)
{
    static const char *const cases[][2] = {
        { "", "has 0 fields" },
        { "* * * *", "has 4 fields" },
        { "0 0 12 * * ?", "has 6 fields" },
        { "0 9 * * MON, TUE", "has 6 fields" },
        { "@reboot", "\"@reboot\", and not @hourly" },
        { "@every 5m", "\"@every 5m\", and not @hourly" },
        { "60 * * * *", "minute \"60\"" },
        { "-1 * * * *", "minute \"-1\"" },
        { "1- * * * *", "minute \"1-\"" },
        { "1-2-3 * * * *", "minute \"1-2-3\"" },
        { "/5 * * * *", "minute \"/5\"" },
        { "? * * * *", "minute \"?\"" },
        { "99999999999 * * * *", "minute \"99999999999\"" },
        { "1,,2 * * * *", "minute has an empty item" },
        { "*/0 * * * *", "step of the minute \"*/0\"" },
        { "*/ * * * *", "step of the minute \"*/\"" },
        { "*/90 * * * *", "step of the minute \"*/90\"" },
        { "0 24 * * *", "hour \"24\"" },
        { "0 0 0 * *", "day of the month \"0\"" },
        { "0 0 32 * *", "day of the month \"32\"" },
        { "0 0 15W * *", "day of the month \"15W\"" },
        { "0 0 * 13 *", "month \"13\"" },
        { "0 0 * ju *", "month \"ju\"" },
        { "0 0 * MON *", "month \"MON\"" },
        { "0 0 * * 8", "day of the week \"8\"" },
        { "0 0 * * mondays", "day of the week \"mondays\"" },
        { "0 0 * * FRI#2", "day of the week \"FRI#2\"" },
        { "0 0 30 2 *", "can never fire" },
        { "0 0 31 2,4,jun,9,11 *", "can never fire" },
        { "0 0 30 2 */2", "can never fire" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cron cron;
        struct problem problem = { 0 };

        cr_expect(!cron_parse(&cron, span_of(cases[i][0]), &problem), "%s", cases[i][0]);
        cr_expect(problem.status == 400 && strstr(problem.detail, cases[i][1]), "%s: %s", cases[i][0],
                  problem.detail);
    }
}
