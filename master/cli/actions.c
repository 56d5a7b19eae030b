/* master/cli/actions.c - cancel, resolve and retry: what each asks for, and of which tasks. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "master/cli/change.h"
#include "master/cli/commands.h"

enum verdict cli_cancel(struct remote *remote, const struct cli_options *options)
{
    /* Queued ones first, or they would start in the slots that the running ones give up. */
    static const char *const open[] = { "Queued", "Unknown", "Running", NULL };
    struct change change = { .verb = "cancel", .suffix = "/cancel", .body = span_of(""), .states = open };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

/* Somebody decided against these tasks, so a filter takes them only if it names their reason. */
static const char *why_not_retried(const struct json *task, const struct cli_options *options)
{
    static const struct {
        const char *reason, *why;
    } decided[] = {
        { "rejected", "rejected by the supplier (--reason rejected takes them, as new orders)" },
        { "withdrawn", "withdrawn (--reason withdrawn takes them)" },
        { "abandoned", "abandoned by a person (--reason abandoned takes them)" },
    };

    if (json_member(task, "retried_as") != NULL)
        return "retried already";
    if (json_pointer(task, "/delivery/contradicted") != NULL)
        return "contradicted by a callback (name it, with --force)";
    for (size_t i = 0; i < COUNT_OF(decided); i++)
        if (change_ended_as(task, decided[i].reason) &&
            !span_is(span_of(options->value[FLAG_IF_REASON]), decided[i].reason))
            return decided[i].why;
    return NULL;
}

enum verdict cli_retry(struct remote *remote, const struct cli_options *options)
{
    /* Somebody meant to stop a Cancelled task, so those are taken only by name or by --state. */
    static const char *const failed[] = { "Failed", NULL };
    struct change change = { .verb = "retry",
                             .suffix = "/retry",
                             .body = span_of(options->value[FLAG_FORCE] ? "{\"force\":true}" : ""),
                             .order = STRICTLY_OLDEST_FIRST,
                             .states = failed,
                             .why_left_out = why_not_retried };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

/* `once`: a second resend permits a second send, and any other second decision is refused misleadingly. */
static const struct change resolutions[] = {
    { .verb = "query" },
    { .verb = "confirm", .once = true },
    { .verb = "resend", .once = true, .order = OLDEST_FIRST },
    { .verb = "abandon", .once = true, .ends_as = "abandoned" },
    { .verb = "reject", .once = true, .ends_as = "rejected" },
};

static const struct change *resolution_named(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(resolutions); i++)
        if (strcasecmp(word, resolutions[i].verb) == 0)
            return &resolutions[i];
    return NULL;
}

enum verdict cli_resolve(struct remote *remote, const struct cli_options *options)
{
    static const char *const unknown[] = { "Unknown", NULL };
    const struct change *named = options->word_count > 0 ? resolution_named(options->words[0]) : NULL;
    struct buffer body = { 0 };

    if (named == NULL)
        return report_usage("For example: taskwell resolve query ID",
                            "resolve needs an action first: query, confirm, resend, abandon or reject");
    if (options->value[FLAG_REFERENCE] != NULL && options->word_count != 2)
        return report_usage(NULL, "--reference belongs to one order, so it needs exactly one id");
    if (options->value[FLAG_ATTEMPT] != NULL && options->word_count != 2)
        return report_usage(NULL, "--attempt belongs to one task, so it needs exactly one id");

    buffer_add_char(&body, '{');
    json_put_text(&body, "action", named->verb);
    json_put_text(&body, "reference", options->value[FLAG_REFERENCE]);
    json_put_text(&body, "note", options->value[FLAG_NOTE]);
    if (options->value[FLAG_FORCE])
        json_put_bool(&body, "force", true);
    /* Never looked up: the same command, run again, would find the new number and order again. */
    if (options->value[FLAG_ATTEMPT] != NULL)
        json_put_integer(&body, "attempt", options->attempt);
    buffer_add_char(&body, '}');

    struct change change = *named;
    change.suffix = "/resolve";
    change.body = buffer_span(&body);
    change.states = unknown;
    enum verdict verdict =
        change_tasks(remote, options, &change, options->words + 1, options->word_count - 1);
    buffer_free(&body);
    return verdict;
}
