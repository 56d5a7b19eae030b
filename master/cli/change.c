#include "master/cli/change.h"

#include <stdlib.h>
#include <string.h>

#include "base/lists.h"
#include "master/cli/await.h"
#include "master/cli/bulk.h"
#include "master/cli/hints.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

enum { MOST_NAMED_ROWS = 50 };

/* One change of a few named tasks, and what has come of it. */
struct changes {
    const struct change *change;
    struct remote *remote;
    const struct cli_options *options;
    struct list_view view;
    struct words awaited; /* for --wait */
    struct words for_bulk;
    int64_t accepted;
    const char *last_hint;
    enum verdict verdict;
};

/* The daemon answers 200 to these, though nothing was changed. */
static void note_if_in_vain(const struct changes *changes, const char *id, const struct errand *errand)
{
    const struct json *state = json_member(errand->reply, "state");
    bool succeeded = json_is_text(state, "Succeeded");

    if (strcmp(changes->change->verb, "retry") == 0 && errand->status == 200 && !errand->doubtful)
        report("%s: it was retried before, and is not retried again", id);
    if (strcmp(changes->change->verb, "cancel") == 0 && (succeeded || json_is_text(state, "Failed")))
        report("%s: too late, it has %s", id, succeeded ? "succeeded" : "failed");
}

static void show_task(struct changes *changes, const struct json *task)
{
    if (changes->options->value[FLAG_JSON])
        show_json(task->raw);
    else
        changes->view.add_row(&changes->view.table, task);
}

static void note_task(struct changes *changes, const char *id, const struct errand *errand)
{
    char *made = json_text(json_member(errand->reply, "id")); /* a retry has an id of its own */

    changes->accepted++;
    if (!changes->options->value[FLAG_DRY_RUN])
        note_if_in_vain(changes, id, errand);
    if (changes->options->value[FLAG_WAIT] && !changes->options->value[FLAG_DRY_RUN] && made != NULL)
        words_add(&changes->awaited, span_of(made));
    else
        show_task(changes, errand->reply);
    free(made);
}

static void note_refusal(struct changes *changes, const char *id, const struct errand *errand)
{
    const struct problem *problem = &errand->problem;
    const char *hint =
        hint_for_refusal(changes->change->verb, changes->options->given.has[FLAG_FORCE], problem->code);

    if (changes->options->value[FLAG_JSON])
        show_json_refusal(0, id, problem);
    changes->verdict =
        report_worse(changes->verdict, problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED);
    report("%s: %s", id, problem->detail);
    if (errand->doubtful && errand->once)
        report_hint("It may have taken effect. Look with `taskwell get` before you repeat it.");
    else if (hint == NULL || hint != changes->last_hint)
        report_hint(hint ? hint : problem->hint);
    changes->last_hint = hint;
}

/* A task that is not Unknown may only be in the middle of a query, or have had this very change before. A
 * bulk action has the rules for both, but takes neither a reference nor an attempt. */
static bool is_for_bulk(const struct cli_options *options, const struct errand *refused)
{
    return span_is(span_of(refused->code), "not_unknown") &&
           !options_have(options, FLAGS(FLAG(REFERENCE), FLAG(ATTEMPT)));
}

static void change_one(struct changes *changes, const char *id)
{
    const struct change *change = changes->change;
    bool previews = changes->options->value[FLAG_DRY_RUN] != NULL;
    struct errand errand = { 0 };

    if (!previews)
        errand = (struct errand){ .body = change->body, .once = change->once };
    errand_about(&errand, id, previews ? "" : change->suffix);
    remote_run(changes->remote, &errand);
    if (errand.reply != NULL)
        note_task(changes, id, &errand);
    else if (is_for_bulk(changes->options, &errand))
        words_add(&changes->for_bulk, span_of(id));
    else
        note_refusal(changes, id, &errand);
    errand_free(&errand);
}

static void show_outcomes(struct changes *changes)
{
    usec deadline = await_deadline(changes->options);

    for (size_t i = 0; i < changes->awaited.count && changes->verdict != VERDICT_UNAVAILABLE; i++) {
        struct errand errand = { 0 };

        await_outcome(changes->remote, changes->awaited.items[i], deadline, &errand);
        if (errand.reply != NULL)
            show_task(changes, errand.reply);
        changes->verdict = report_worse(changes->verdict, errand.reply ? await_verdict(errand.reply)
                                                                       : report_problem(&errand.problem));
        errand_free(&errand);
    }
    words_free(&changes->awaited);
}

static enum verdict change_named(struct remote *remote, const struct cli_options *options,
                                 const struct change *change, char *const ids[], size_t id_count)
{
    struct changes changes = { change, remote, options, .view = view_of_tasks(options) };
    size_t reached = 0;

    while (reached < id_count && changes.verdict != VERDICT_UNAVAILABLE)
        change_one(&changes, ids[reached++]);
    if (changes.for_bulk.count > 0)
        changes.verdict =
            report_worse(changes.verdict, bulk_change(remote, options, change->verb, changes.for_bulk.items,
                                                      changes.for_bulk.count));
    words_free(&changes.for_bulk);
    show_outcomes(&changes);
    if (changes.accepted > 0 && !options->value[FLAG_JSON]) {
        table_print(&changes.view.table);
        if (options->value[FLAG_DRY_RUN])
            bulk_say_dry_run(change->verb, changes.accepted);
    }
    if (reached < id_count)
        report("stopped early: %s and those after it were not reached", ids[reached]);
    buffer_free(&changes.view.table.cells);
    return changes.verdict;
}

enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                          const struct change *change, char *const ids[], size_t id_count)
{
    if (id_count > 0 && options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL), FLAG(LIMIT))))
        return report_usage(NULL, "give either ids or filters, not both");
    if (id_count == 0 && !options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL))))
        return report_usage("Give ids, filters such as --to, or --all. --dry-run shows what they select.",
                            "no task to %s was named", change->verb);
    return id_count > 0 && id_count <= MOST_NAMED_ROWS
               ? change_named(remote, options, change, ids, id_count)
               : bulk_change(remote, options, change->verb, ids, id_count);
}
