#include "master/cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/flags.h"
#include "base/memory.h"
#include "base/times.h"
#include "base/utf8.h"

void flag_set_add(struct flag_set *set, const struct flag_range *list)
{
    for (; list != NULL && list->end != 0; list++)
        for (enum flag flag = list->first; flag < list->end; flag++)
            set->has[flag] = true;
}

bool options_have(const struct cli_options *options, const struct flag_range *list)
{
    struct flag_set set = { 0 };

    flag_set_add(&set, list);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (set.has[flag] && options->given.has[flag])
            return true;
    return false;
}

static bool read_moment(const struct cli_options *options, enum flag flag, usec *moment)
{
    usec ago = 0;

    if (!duration_parse(span_of(options->value[flag]), &ago))
        return moment_parse(span_of(options->value[flag]), moment);
    *moment = options->began_at - ago;
    return true;
}

usec options_moment(const struct cli_options *options, enum flag flag)
{
    usec moment = 0;

    read_moment(options, flag, &moment);
    return moment;
}

bool options_are_for_all_tenants(const struct cli_options *options)
{
    return span_is(span_of(options->value[FLAG_TENANT]), "*");
}

static const char *heading_of(enum flag flag)
{
    return flag <= FLAG_LABEL ? "The task" : flag <= FLAG_IF_LABEL ? "Filters" : "Flags";
}

void options_print(FILE *out, struct flag_set set)
{
    const char *heading = "";

    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (!set.has[flag])
            continue;
        if (strcmp(heading, heading_of(flag)) != 0) {
            heading = heading_of(flag);
            fprintf(out, "\n%s:\n", heading);
        }
        int width = fprintf(out, "  %s %s", flag_table[flag].name,
                            flag_table[flag].argument ? flag_table[flag].argument : "");
        fprintf(out, "%*s%s", 28 - width, "", flag_table[flag].help);
        if (flag_table[flag].variable != NULL)
            fprintf(out, " [%s]", flag_table[flag].variable);
        if (flag_table[flag].preset != NULL)
            fprintf(out, " (default: %s)", flag_table[flag].preset);
        fputc('\n', out);
    }
}

/* An id may have colons of its own. */
static struct pair cut_condition(const char *text)
{
    static const char *const conditions[] = { "succeeded", "failed", "finished" };
    size_t size = strlen(text);

    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        size_t mark = size - strlen(conditions[i]) - 1;

        if (mark < size && (text[mark] == ':' || text[mark] == '=') &&
            strcmp(text + mark + 1, conditions[i]) == 0)
            return (struct pair){ .key = { text, mark }, span_of(conditions[i]) };
    }
    return (struct pair){ .key = { text, size }, span_of(conditions[0]) };
}

/* At the first of the marks that the text has. The key is absent if it has none. */
static struct pair cut_pair(const char *text, const char *const marks[])
{
    for (; *marks != NULL; marks++) {
        const char *mark = strstr(text, *marks);

        if (mark != NULL)
            return (struct pair){ .key = { text, (size_t)(mark - text) }, span_of(mark + strlen(*marks)) };
    }
    return (struct pair){ 0 };
}

static struct pair read_pair(enum flag flag, const char *text)
{
    if (flag == FLAG_AFTER)
        return cut_condition(text);
    if (flag == FLAG_IF_LABEL) /* as the console prints it */
        return cut_pair(text, (const char *const[]){ ": ", ":", "=", NULL });
    if (flag == FLAG_PARAM)
        return cut_pair(text, (const char *const[]){ text[strcspn(text, "=:")] == ':' ? ":" : "=", NULL });
    return cut_pair(text, (const char *const[]){ flag == FLAG_FILL ? "=" : ":", "=", NULL });
}

static bool add_pair(struct cli_options *options, enum flag flag, const char *text, struct problem *problem)
{
    struct pair pair = read_pair(flag, text);

    if (pair.key.at == NULL)
        return problem_say(problem, "%s \"%s\" is not %s", flag_table[flag].name + strlen("--"), text,
                           flag_table[flag].argument);
    if (options->pair_count == OPTIONS_MAX_PAIRS)
        return problem_say(problem, "%s is given too often", flag_table[flag].name);
    pair.flag = flag;
    options->pairs[options->pair_count++] = pair;
    return true;
}

static bool take_flag(void *arg, int found, char *word, struct problem *problem)
{
    struct cli_options *options = arg;

    if (found == FLAG_IS_WORD) {
        options->words[options->word_count++] = word;
        return utf8_is_text(span_of(word)) || problem_say(problem, "\"%s\" is not UTF-8", word);
    }
    if (found == FLAG_IS_UNKNOWN && strcmp(word, "-h") != 0)
        return problem_say(problem, "%s has no flag \"%.*s\"", options->command, (int)strcspn(word, "="),
                           word);

    enum flag flag = found == FLAG_IS_UNKNOWN ? FLAG_HELP : (enum flag)found;
    const char *value = flag_table[flag].argument ? word : "true";

    /* An unset shell variable must not widen a filter. */
    if (value == NULL || value[0] == '\0')
        return problem_say(problem, "%s needs a value: %s", flag_table[flag].name, flag_table[flag].argument);
    if (flag_table[flag].field != NULL && !utf8_is_text(span_of(value)))
        return problem_say(problem, "%s \"%s\" is not UTF-8", flag_table[flag].name, value);

    bool repeated = options->given.has[flag];
    options->given.has[flag] = true;
    options->value[flag] = value;
    if (flag_table[flag].form >= FORM_PAIRS)
        return add_pair(options, flag, value, problem);
    if (flag_table[flag].form == FORM_WHEN && !read_moment(options, flag, &(usec){ 0 }))
        return problem_say(
            problem, "%s \"%s\" is neither a time such as 2027-01-31T09:00:00Z nor a duration such as 2h",
            flag_table[flag].name, value);
    return !repeated || problem_say(problem, "%s is given twice", flag_table[flag].name);
}

static bool read_duration(const struct cli_options *options, enum flag flag, usec *duration,
                          struct problem *problem)
{
    const char *text = options->value[flag];

    return text == NULL || duration_parse(span_of(text), duration) ||
           problem_say(problem, "%s \"%s\" is not a duration such as 30s or 5m", flag_table[flag].name, text);
}

static bool read_number(const struct cli_options *options, enum flag flag, int least, int64_t *number,
                        struct problem *problem)
{
    const char *text = options->value[flag];
    char *end = NULL;

    if (text == NULL)
        return true;
    *number = strtoll(text, &end, 10);
    return (*end == '\0' && *number >= least) ||
           problem_say(problem, "%s \"%s\" is not a whole number of %d or more", flag_table[flag].name, text,
                       least);
}

bool options_parse(struct cli_options *options, struct flag_set allowed, int count, char **words,
                   struct problem *problem)
{
    struct option known[FLAG_COUNT + 1] = { 0 }, *next = known;

    options->words = words;
    options->timeout = FOREVER;
    options->began_at = clock_wall();
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (allowed.has[flag])
            *next++ = (struct option){ flag_table[flag].name + strlen("--"),
                                       flag_table[flag].argument ? required_argument : no_argument, NULL,
                                       (int)flag };
    if (!flags_parse(known, count, words, take_flag, options, problem))
        return false;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const char *variable = flag_table[flag].variable ? getenv(flag_table[flag].variable) : NULL;
        if (options->value[flag] == NULL)
            options->value[flag] =
                variable != NULL && variable[0] != '\0' ? variable : flag_table[flag].preset;
    }
    if (options->value[FLAG_TIMEOUT] != NULL)
        options->value[FLAG_WAIT] = "true";
    return read_number(options, FLAG_LIMIT, 1, &options->limit, problem) &&
           read_number(options, FLAG_ATTEMPT, 0, &options->attempt, problem) &&
           read_duration(options, FLAG_TIMEOUT, &options->timeout, problem) &&
           read_number(options, FLAG_CONCURRENCY, 1, &options->concurrency, problem) &&
           read_duration(options, FLAG_LEASE, &options->lease, problem) &&
           read_duration(options, FLAG_RUN_TIMEOUT, &options->timeout, problem) &&
           read_duration(options, FLAG_RETRY_FOR, &options->retry_for, problem);
}
