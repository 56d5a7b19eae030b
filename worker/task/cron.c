#include "task/cron.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define refuse(problem, ...) problem_set(problem, 400, "invalid_schedule", __VA_ARGS__)
#define QUOTED(span) quoted_size(span), (span).at

enum { MINUTES, HOURS, DAYS, MONTHS, WEEKDAYS, COLUMNS };

static const char *const month_names[] = { "january",   "february", "march",    "april",
                                           "may",       "june",     "july",     "august",
                                           "september", "october",  "november", "december" };
static const char *const weekday_names[] = { "sunday",   "monday", "tuesday", "wednesday",
                                             "thursday", "friday", "saturday" };

static const struct column {
    const char *name;
    int first, count; /* of its different values */
    int highest;      /* that may be written: 7 is Sunday too */
    const char *const *names;
    const char *expected;
} columns[COLUMNS] = {
    [MINUTES] = { "minute", 0, 60, 59, NULL, "a number from 0 to 59" },
    [HOURS] = { "hour", 0, 24, 23, NULL, "a number from 0 to 23" },
    [DAYS] = { "day of the month", 1, 31, 31, NULL, "a number from 1 to 31, or L for the last" },
    [MONTHS] = { "month", 1, 12, 12, month_names, "a number from 1 to 12, or a name such as JAN" },
    [WEEKDAYS] = { "day of the week", 0, 7, 7, weekday_names, "a number from 0 to 7, or a name such as MON" },
};

static const struct {
    const char *name, *line;
} nicknames[] = {
    { "@yearly", "0 0 1 1 *" }, { "@annually", "0 0 1 1 *" }, { "@monthly", "0 0 1 * *" },
    { "@weekly", "0 0 * * 0" }, { "@daily", "0 0 * * *" },    { "@midnight", "0 0 * * *" },
    { "@hourly", "0 * * * *" },
};

static bool begins(struct span text, const char *word)
{
    return text.size <= strlen(word) && strncasecmp(text.at, word, text.size) == 0 &&
           memchr(text.at, '\0', text.size) == NULL;
}

static bool is_word(struct span text, const char *word)
{
    return text.size == strlen(word) && begins(text, word);
}

/* -1 unless it is one to four digits. */
static int number_of(struct span text)
{
    int number = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (i == 4 || !isdigit((unsigned char)text.at[i]))
            return -1;
        number = 10 * number + (text.at[i] - '0');
    }
    return text.size > 0 ? number : -1;
}

/* A name may be cut anywhere after its third letter, as in TUES. */
static int value_of(const struct column *column, struct span text)
{
    int number = number_of(text);

    for (int i = 0; column->names != NULL && text.size >= 3 && i < column->count; i++)
        if (begins(text, column->names[i]))
            return column->first + i;
    return number >= column->first && number <= column->highest ? number : -1;
}

static bool is_any(const struct column *column, struct span text)
{
    return span_is(text, "*") ||
           (span_is(text, "?") && (column == &columns[DAYS] || column == &columns[WEEKDAYS]));
}

/* One item of a list: a value, a range or `*`, perhaps with a step. */
static bool read_item(const struct column *column, struct span item, uint64_t *set, struct problem *problem)
{
    if (item.size == 0)
        return refuse(problem, "in field \"cron\", the list for the %s has an empty item", column->name);
    if (column == &columns[DAYS] && is_word(item, "L")) {
        *set |= CRON_LAST_DAY;
        return true;
    }

    struct span stride = item, range = span_cut(&stride, '/');
    struct span end = range, start = span_cut(&end, '-');
    int step = stride.at == NULL ? 1 : number_of(stride);
    int from = column->first, to = column->first + column->count - 1;

    if (!is_any(column, range)) {
        from = value_of(column, start);
        to = end.at != NULL ? value_of(column, end) : stride.at != NULL ? column->highest : from;
    }
    if (from < 0 || to < 0)
        return refuse(problem, "in field \"cron\", the %s \"%.*s\" is not %s", column->name, QUOTED(item),
                      column->expected);
    if (step < 1 || step > column->count) {
        refuse(problem, "in field \"cron\", the step of the %s \"%.*s\" is not a number from 1 to %d",
               column->name, QUOTED(item), column->count);
        return problem_hint(problem,
                            "A step counts within its own field. For a period such as 90m, use \"every\".");
    }
    if (to < from) /* it goes round, as FRI-MON does */
        to += column->count;
    for (int value = from; value <= to; value += step)
        *set |= UINT64_C(1) << (column->first + (value - column->first) % column->count);
    return true;
}

static bool read_column(const struct column *column, struct span list, uint64_t *set, struct problem *problem)
{
    while (list.at != NULL)
        if (!read_item(column, span_cut(&list, ','), set, problem))
            return false;
    return true;
}

/* Returns how many words the line has, and keeps the first of them. */
static size_t split(struct span line, struct span words[COLUMNS])
{
    size_t count = 0;

    for (line = span_trim(line); line.size > 0; count++) {
        size_t size = 1;

        while (size < line.size && !isspace((unsigned char)line.at[size]))
            size++;
        if (count < COLUMNS)
            words[count] = (struct span){ line.at, size };
        line = span_trim(span_after(line, size));
    }
    return count;
}

static bool has_a_day(const struct cron *cron)
{
    static const int longest[] = { 0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };

    for (int month = 1; month <= 12; month++)
        if ((cron->months >> month & 1) && (cron->days & ((UINT64_C(2) << longest[month]) - 1)))
            return true;
    return cron->either_day;
}

static bool refuse_shape(struct span line, size_t count, struct problem *problem)
{
    if (line.size > 0 && line.at[0] == '@') {
        refuse(problem, "field \"cron\" is \"%.*s\", and not @hourly, @daily, @weekly, @monthly or @yearly",
               QUOTED(line));
        return problem_hint(problem, "For a fixed period, use \"every\".");
    }
    refuse(problem,
           "field \"cron\" is \"%.*s\", which has %zu field%s and not five: minute, hour, day of the month, "
           "month and day of the week",
           QUOTED(line), count, count == 1 ? "" : "s");
    return problem_hint(problem, "A line has no seconds, year, zone or command, and a list has no spaces. "
                                 "See also \"every\" and \"time_zone\".");
}

static bool is_restricted(struct span list)
{
    return list.at[0] != '*' && list.at[0] != '?';
}

bool cron_parse(struct cron *cron, struct span line, struct problem *problem)
{
    uint64_t *const sets[COLUMNS] = { &cron->minutes, &cron->hours, &cron->days, &cron->months,
                                      &cron->weekdays };
    struct span words[COLUMNS];

    *cron = (struct cron){ 0 };
    if (line.size > CRON_MAX_SIZE)
        return refuse(problem, "field \"cron\" is longer than %d bytes", CRON_MAX_SIZE);
    line = span_trim(line);
    for (size_t i = 0; i < COUNT_OF(nicknames); i++)
        if (is_word(line, nicknames[i].name))
            line = span_of(nicknames[i].line);

    size_t count = split(line, words);
    if (count != COLUMNS)
        return refuse_shape(line, count, problem);
    for (size_t i = 0; i < COLUMNS; i++)
        if (!read_column(&columns[i], words[i], sets[i], problem))
            return false;
    cron->either_day = is_restricted(words[DAYS]) && is_restricted(words[WEEKDAYS]);
    return has_a_day(cron) ||
           refuse(problem, "field \"cron\" can never fire: the month \"%.*s\" has no day \"%.*s\"",
                  QUOTED(words[MONTHS]), QUOTED(words[DAYS]));
}
