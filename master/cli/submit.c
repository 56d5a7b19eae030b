/* master/cli/submit.c - submits one task, made from the command line. */
#include "master/cli/submit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/fields.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"
#include "task/draft.h"

static const char *kind_implied(const struct cli_options *options)
{
    if (options->value[FLAG_TO] != NULL)
        return "deliver";
    if (options->value[FLAG_COMMAND] != NULL)
        return "command";
    if (options->value[FLAG_QUEUE] != NULL)
        return "job";
    if (options->value[FLAG_TYPE] != NULL)
        return "event";
    return options->value[FLAG_FOR] != NULL ? "wait" : NULL;
}

bool submit_put_fields(struct buffer *out, const struct cli_options *options, const char *text,
                       struct problem *problem)
{
    json_put_text(out, "kind", options->value[FLAG_KIND] ? options->value[FLAG_KIND] : kind_implied(options));
    json_put_text(out, "text", text);
    return fields_put(out, options, FLAGS(FLAGS_BETWEEN(ORDER_ID, FILL), FLAGS_BETWEEN(TO, LABEL)), problem);
}

bool submit_write_draft(struct buffer *out, const struct cli_options *options, const char *id,
                        struct problem *problem)
{
    buffer_add_char(out, '{');
    json_put_text(out, "id", id);
    if (!submit_put_fields(out, options, options->word_count > 0 ? options->words[0] : NULL, problem))
        return false;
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
    remote_run(remote, &errand);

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
        view_task(errand.reply);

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
    if (options->value[FLAG_ATOMIC])
        return report_usage(NULL, "--atomic is for a file of drafts");
    if (options->word_count > 1)
        return report_usage("Put quotes around a text that has spaces.", "submit takes one text");
    if (options->word_count == 0 && !options_have(options, FLAGS(DRAFT_FLAGS)))
        return report_usage("See `taskwell submit --help`.", "submit needs a text, or --file");

    char *id = options->value[FLAG_ID] ? string_copy(options->value[FLAG_ID]) : fields_new_id();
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
