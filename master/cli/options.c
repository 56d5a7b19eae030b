#include "master/cli/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/flags.h"
#include "base/times.h"
#include "base/utf8.h"
#include "task/kind.h"

static const struct {
    const char *name, *argument, *field, *help, *variable, *preset;
} flags[FLAG_COUNT] = {
    [FLAG_ID] = { "--id", "ID", .field = "id",
                  .help = "the same id never makes a second task (default: a new id)" },
    [FLAG_KIND] = { "--kind", "KIND", .field = "kind", .help = KIND_NAMES },
    [FLAG_TO] = { "--to", "SUPPLIER", .field = "to", .help = "deliver the payload to this supplier" },
    [FLAG_ORDER_ID] = { "--order-id", "ID", .field = "order_id", .help = "the order that is delivered" },
    [FLAG_PARAM] = { "--param", "NAME=VALUE", .field = "params",
                     .help = "fill {param.NAME} in the supplier's settings; may be repeated" },
    [FLAG_COMMAND] = { "--command", "NAME", .field = "command", .help = "run this configured command" },
    [FLAG_PAYLOAD] = { "--payload", "JSON", .field = "payload",
                       .help = "sent, or given to the command, byte for byte" },
    [FLAG_FOR] = { "--for", "DURATION", .field = "for", .help = "how long a wait task lasts" },
    [FLAG_DELAY] = { "--delay", "DURATION", .field = "delay",
                     .help = "start after this, such as 30s, 5m or 2h" },
    [FLAG_RUN_AT] = { "--run-at", "TIME", .field = "run_at", .help = "start at this RFC 3339 time" },
    [FLAG_PRIORITY] = { "--priority", "N", .field = "priority",
                        .help = "-100 to 100; the highest starts first" },
    [FLAG_NOTIFY] = { "--notify", "SUPPLIER", .field = "notify",
                      .help = "send the finished task to this webhook" },
    [FLAG_TRACEPARENT] = { "--traceparent", "TEXT", .field = "traceparent",
                           .help = "the W3C trace that its calls and commands belong to" },
    [FLAG_LABEL] = { "--label", "KEY:VALUE", .field = "labels", .help = "add a label; may be repeated" },

    [FLAG_IF_STATE] = { "--state", "STATE", .field = "state",
                        .help = "Queued, Running, Unknown, Succeeded, Failed or Cancelled" },
    [FLAG_IF_KIND] = { "--kind", "KIND", .field = "kind", .help = KIND_NAMES },
    [FLAG_IF_TO] = { "--to", "SUPPLIER", .field = "to", .help = "deliveries to this supplier" },
    [FLAG_IF_ORDER_ID] = { "--order-id", "ID", .field = "order_id", .help = "deliveries of this order" },
    [FLAG_IF_REASON] = { "--reason", "REASON", .field = "reason", .help = "as `taskwell summary` shows it" },
    [FLAG_IF_SINCE] = { "--since", "WHEN", .field = "since",
                        .help = "created since an RFC 3339 time, or in the last 2h, 7d..." },
    [FLAG_IF_NEEDS_PERSON] = { "--needs-person", .field = "needs_person",
                               .help = "Unknown, and taskwell will not ask again" },
    [FLAG_IF_LABEL] = { "--label", "KEY:VALUE", .field = "label",
                        .help = "with this label; may be repeated" },

    [FLAG_FILE] = { "--file", "FILE", .help = "drafts as JSON or JSON Lines; - is standard input" },
    [FLAG_LIMIT] = { "--limit", "N", .help = "only N tasks: the newest, or for retry and resend the oldest" },
    [FLAG_ALL] = { "--all", .help = "every task that the command applies to" },
    [FLAG_REFERENCE] = { "--reference", "TEXT", .field = "reference",
                         .help = "the supplier's own number for the order" },
    [FLAG_NOTE] = { "--note", "TEXT", .field = "note", .help = "why; kept with the task" },
    [FLAG_FORCE] = { "--force", .field = "force",
                     .help = "resend, abandon, reject or retry even where that is unsafe" },
    [FLAG_ATTEMPT] = { "--attempt", "N", .help = "the highest attempt number that you have seen in `get`" },
    [FLAG_OF_SUPPLIER] = { "--supplier", .help = "the name is a supplier's" },
    [FLAG_OF_COMMAND] = { "--command", .help = "the name is a command's" },
    [FLAG_DRY_RUN] = { "--dry-run", .help = "check or preview, and change nothing" },
    [FLAG_WAIT] = { "--wait", .help = "wait until finished or Unknown; the exit status tells which" },
    [FLAG_TIMEOUT] = { "--timeout", "DURATION", .help = "as --wait, for at most this long" },
    [FLAG_CONCURRENCY] = { "--concurrency", "N", .help = "how many jobs to run at once", .preset = "1" },
    [FLAG_LEASE] = { "--lease", "DURATION", .help = "how long a job stays ours if we fall silent",
                     .preset = "30s" },
    [FLAG_RUN_TIMEOUT] = { "--timeout", "DURATION", .help = "end a run that lasts longer" },
    [FLAG_TWICE] = { "--twice",
                     .help = "send again under the same key, to see whether duplicates are removed" },
    [FLAG_CONFIG] = { "--config", "FILE", .help = "the settings file", .variable = "TASK_CONFIG" },

    [FLAG_JSON] = { "--json", .help = "print one JSON object a line" },
    [FLAG_URL] = { "--url", "URL", .help = "the daemon", .variable = "TASK_URL",
                   .preset = "http://127.0.0.1:8080" },
    [FLAG_CA_FILE] = { "--ca-file", "FILE", .help = "the certificates to trust for HTTPS",
                       .variable = "TASK_CA_FILE" },
    [FLAG_TENANT] = { "--tenant", "NAME", .help = "act for this tenant; needs an admin's token" },
    [FLAG_RETRY_FOR] = { "--retry-for", "DURATION", .help = "how long to try a busy daemon",
                         .preset = "30s" },
    [FLAG_HELP] = { "--help", .help = "show this" },
};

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

const char *options_field(enum flag flag)
{
    return flags[flag].field;
}

const char *options_name(enum flag flag)
{
    return flags[flag].name;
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
        int width =
            fprintf(out, "  %s %s", flags[flag].name, flags[flag].argument ? flags[flag].argument : "");
        fprintf(out, "%*s%s", 28 - width, "", flags[flag].help);
        if (flags[flag].variable != NULL)
            fprintf(out, " [%s]", flags[flag].variable);
        if (flags[flag].preset != NULL)
            fprintf(out, " (default: %s)", flags[flag].preset);
        fputc('\n', out);
    }
}

/* `mark` is where the text divides, or NULL. */
static bool add_pair(struct pairs *pairs, enum flag flag, const char *text, const char *mark,
                     struct problem *problem)
{
    const char *noun = flags[flag].name + strlen("--");

    if (mark == NULL)
        return problem_say(problem, "%s \"%s\" is not %s", noun, text, flags[flag].argument);
    if (pairs->count == OPTIONS_MAX_PAIRS)
        return problem_say(problem, "there are more than %d %ss", OPTIONS_MAX_PAIRS, noun);
    pairs->items[pairs->count++] = (struct pair){ { text, (size_t)(mark - text) }, span_of(mark + 1) };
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
    const char *value = flags[flag].argument ? word : "true";

    /* An unset shell variable must not widen a filter. */
    if (value == NULL || value[0] == '\0')
        return problem_say(problem, "%s needs a value: %s", flags[flag].name, flags[flag].argument);
    if (flags[flag].field != NULL && !utf8_is_text(span_of(value)))
        return problem_say(problem, "%s \"%s\" is not UTF-8", flags[flag].name, value);

    bool repeated = options->given.has[flag];
    options->given.has[flag] = true;
    options->value[flag] = value;
    if (flag == FLAG_LABEL || flag == FLAG_IF_LABEL)
        return add_pair(&options->labels, flag, value,
                        strchr(value, ':') ? strchr(value, ':') : strchr(value, '='), problem);
    if (flag == FLAG_PARAM)
        return add_pair(&options->params, flag, value, strpbrk(value, "=:"), problem);
    return !repeated || problem_say(problem, "%s is given twice", flags[flag].name);
}

static bool read_duration(const struct cli_options *options, enum flag flag, usec *duration,
                          struct problem *problem)
{
    const char *text = options->value[flag];

    return text == NULL || duration_parse(span_of(text), duration) ||
           problem_say(problem, "%s \"%s\" is not a duration such as 30s or 5m", flags[flag].name, text);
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
           problem_say(problem, "%s \"%s\" is not a whole number of %d or more", flags[flag].name, text,
                       least);
}

bool options_parse(struct cli_options *options, struct flag_set allowed, int count, char **words,
                   struct problem *problem)
{
    struct option known[FLAG_COUNT + 1] = { 0 }, *next = known;

    options->words = words;
    options->timeout = FOREVER;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++)
        if (allowed.has[flag])
            *next++ =
                (struct option){ flags[flag].name + strlen("--"),
                                 flags[flag].argument ? required_argument : no_argument, NULL, (int)flag };
    if (!flags_parse(known, count, words, take_flag, options, problem))
        return false;
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const char *variable = flags[flag].variable ? getenv(flags[flag].variable) : NULL;
        if (options->value[flag] == NULL)
            options->value[flag] = variable != NULL && variable[0] != '\0' ? variable : flags[flag].preset;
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
