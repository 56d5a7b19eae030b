/* Any bytes as a cron line, and as a whole schedule. */
#include "test/fuzz/fuzz.h"

#include <time.h>

#include "base/json.h"
#include "task/tick_rule.h"

static bool is_within(uint64_t set, int lowest, int highest)
{
    return set != 0 && set >> highest <= 1 && set % (UINT64_C(1) << lowest) == 0;
}

static bool allows(const struct cron *cron, time_t day)
{
    struct tm today, tomorrow;

    gmtime_r(&day, &today);
    gmtime_r(&(time_t){ day + 86400 }, &tomorrow);

    bool date = (cron->days >> today.tm_mday & 1) || ((cron->days & CRON_LAST_DAY) && tomorrow.tm_mday == 1);
    bool weekday = cron->weekdays >> today.tm_wday & 1;
    return (cron->months >> (today.tm_mon + 1) & 1) && (cron->either_day ? date || weekday : date && weekday);
}

/* The store searches for the next tick until it finds one. */
static void check_that_it_fires(const struct cron *cron)
{
    assert(is_within(cron->minutes, 0, 59) && is_within(cron->hours, 0, 23) && is_within(cron->days, 0, 31) &&
           is_within(cron->months, 1, 12) && is_within(cron->weekdays, 0, 6));
    for (time_t days = 0; !allows(cron, days * 86400); days++)
        assert(days < 28L * 366);
}

static void check_draft(const struct tick_rule *rule)
{
    struct problem problem;
    char *source = tick_rule_sample(rule, "a\"b");
    struct json *draft = json_parse(span_of(source), 1, &problem);

    assert(json_is_text(json_member(draft, "id"), "a\"b~19700101T000000Z"));
    free(draft);
    free(source);
}

static void fuzz(struct span input)
{
    struct cron cron;
    struct tick_rule rule;
    struct problem problem = { 0 };

    if (cron_parse(&cron, input, &problem))
        check_that_it_fires(&cron);
    else
        assert(problem.status == 400 && strstr(problem.detail, "\"cron\"") != NULL);
    if (tick_rule_parse(&rule, input, &problem))
        check_draft(&rule);
    tick_rule_free(&rule);
}
