/* master/cli/submit.c - submits one task, made from the command line. */
#include "master/cli/submit.h"

#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/show.h"
#include "task/draft.h"

static char *new_id(void)
{
    unsigned char dice[10];
    struct buffer id = { 0 };

    if (RAND_bytes(dice, sizeof dice) != 1)
        abort();
    buffer_add_hex(&id, dice, sizeof dice);
    return buffer_take(&id);
}

static const char *kind_implied(const struct cli_options *options)
{
    if (options->value[FLAG_TO] != NULL)
        return "deliver";
    if (options->value[FLAG_COMMAND] != NULL)
        return "command";
    return options->value[FLAG_FOR] != NULL ? "wait" : NULL;
}

/* Adds a flag's value as it stands, once it is known to be one whole JSON value. */
static bool put_json(struct buffer *out, const struct cli_options *options, enum flag flag,
                     struct problem *problem)
{
    struct json *value = json_parse(span_of(options->value[flag]), 0, problem);

    if (value == NULL)
        return problem_set(problem, 400, "invalid_json", "--%s: %s", options_field(flag), problem->detail);
    json_add_name(out, options_field(flag));
    buffer_add_span(out, value->raw);
    free(value);
    return true;
}

static void put_pairs(struct buffer *out, const char *field, const struct pairs *pairs)
{
    json_add_name(out, field);
    for (size_t i = 0; i < pairs->count; i++) {
        buffer_add_char(out, i == 0 ? '{' : ',');
        json_add_string(out, pairs->items[i].key);
        buffer_add_char(out, ':');
        json_add_string(out, pairs->items[i].value);
    }
    buffer_add_char(out, '}');
}

bool submit_write_draft(struct buffer *out, const struct cli_options *options, const char *id,
                        struct problem *problem)
{
    buffer_add_char(out, '{');
    json_put_text(out, "id", id);
    json_put_text(out, "kind", options->value[FLAG_KIND] ? options->value[FLAG_KIND] : kind_implied(options));
    json_put_text(out, "text", options->word_count > 0 ? options->words[0] : NULL);
    for (enum flag flag = FLAG_TO; flag <= FLAG_LABEL; flag++) {
        if (options->value[flag] == NULL)
            continue;
        if (flag == FLAG_LABEL || flag == FLAG_PARAM)
            put_pairs(out, options_field(flag), flag == FLAG_LABEL ? &options->labels : &options->params);
        else if (flag != FLAG_PAYLOAD && flag != FLAG_PRIORITY)
            json_put_text(out, options_field(flag), options->value[flag]);
        else if (!put_json(out, options, flag, problem))
            return false;
    }
    buffer_add_char(out, '}');

    struct draft draft;
    bool valid = draft_parse(&draft, buffer_span(out), DRAFT_NEW, problem);
    draft_free(&draft);
    return valid;
}

static enum verdict send_draft(struct remote *remote, const struct cli_options *options, const char *id,
                               struct span draft)
{
    struct errand errand = { .body = draft };
    enum verdict verdict = VERDICT_DONE;

    buffer_add_string(&errand.path, "/tasks?when_full=queue");
    remote_run(remote, &errand, 1);

    bool stored = errand.reply != NULL, doubtful = errand.doubtful;
    if (stored && errand.status == 200 && !doubtful)
        report("task \"%s\" was there already, and does not run again", id);
    if (stored && options->value[FLAG_WAIT]) {
        errand_free(&errand);
        await_task(remote, id, await_deadline(options), &errand);
        verdict = await_verdict(errand.reply);
    }

    if (errand.reply == NULL)
        verdict = report_problem(&errand.problem);
    else if (options->value[FLAG_JSON])
        show_json(errand.reply->raw);
    else
        show_task(errand.reply);

    if (errand.reply == NULL && stored)
        report("the task is stored, with id \"%s\"", id);
    else if (errand.reply == NULL && doubtful)
        report("the task may be stored; submit it again with --id \"%s\", which cannot make a second one",
               id);
    errand_free(&errand);
    return verdict;
}

static bool reads_drafts(const struct cli_options *options)
{
    if (options->word_count == 1 && strcmp(options->words[0], "-") == 0)
        return true;
    if (options->word_count == 0 && !options_have(options, FLAGS(DRAFT_FLAGS)) && !isatty(STDIN_FILENO))
        return true;
    return options->value[FLAG_FILE] != NULL;
}

enum verdict cli_submit(struct remote *remote, const struct cli_options *options)
{
    if (options->value[FLAG_FILE] != NULL && options->word_count > 0)
        return report_usage(NULL, "--file takes one file, and no text such as \"%s\"", options->words[0]);
    if (reads_drafts(options) && options_have(options, FLAGS(DRAFT_FLAGS)))
        return report_usage("Put the field in each draft.",
                            "flags for a task's fields do not apply to a file");
    if (reads_drafts(options))
        return cli_submit_file(remote, options);
    if (options->word_count > 1)
        return report_usage("Put quotes around a text that has spaces.", "submit takes one text");
    if (options->word_count == 0 && !options_have(options, FLAGS(DRAFT_FLAGS)))
        return report_usage("See `taskwell submit --help`.", "submit needs a text, or --file");

    char *id = options->value[FLAG_ID] ? string_copy(options->value[FLAG_ID]) : new_id();
    struct buffer draft = { 0 };
    struct problem problem;
    enum verdict verdict = VERDICT_DONE;

    if (!submit_write_draft(&draft, options, id, &problem))
        verdict = report_problem(&problem);
    else if (options->value[FLAG_DRY_RUN])
        show_json(buffer_span(&draft));
    else
        verdict = send_draft(remote, options, id, buffer_span(&draft));
    buffer_free(&draft);
    free(id);
    return verdict;
}
