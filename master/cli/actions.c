/* master/cli/actions.c - cancel, resolve and retry: what each asks for, and of which tasks. */
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "master/cli/change.h"
#include "master/cli/commands.h"

enum verdict cli_cancel(struct remote *remote, const struct cli_options *options)
{
    struct change change = { .verb = "cancel", .suffix = "/cancel", .body = span_of("") };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

enum verdict cli_retry(struct remote *remote, const struct cli_options *options)
{
    struct change change = { .verb = "retry",
                             .suffix = "/retry",
                             .body = span_of(options->value[FLAG_FORCE] ? "{\"force\":true}" : "") };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

/* `once`: a second resend permits a second send, and any other second decision is refused misleadingly. */
static const struct change resolutions[] = {
    { .verb = "query" },
    { .verb = "confirm", .once = true },
    { .verb = "resend", .once = true },
    { .verb = "abandon", .once = true },
    { .verb = "reject", .once = true },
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
    enum verdict verdict =
        change_tasks(remote, options, &change, options->words + 1, options->word_count - 1);
    buffer_free(&body);
    return verdict;
}
