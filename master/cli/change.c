#include "master/cli/change.h"

#include <stdlib.h>
#include <string.h>

#include "master/cli/await.h"
#include "master/cli/bulk.h"
#include "master/cli/hints.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

static void show_task(const struct cli_options *options, const struct json *task)
{
    if (options->value[FLAG_JSON]) {
        show_json(task->raw);
        return;
    }

    struct list_view view = view_of_tasks(options);
    view.add_row(&view.table, task);
    table_print(&view.table);
}

static enum verdict show_outcome(struct remote *remote, const struct cli_options *options,
                                 const struct json *task)
{
    char *id = json_text(json_member(task, "id")); /* a retry has an id of its own */
    struct errand errand = { 0 };

    await_outcome(remote, id ? id : "", await_deadline(options), &errand);
    if (errand.reply != NULL)
        show_task(options, errand.reply);

    enum verdict verdict = errand.reply ? await_verdict(errand.reply) : report_problem(&errand.problem);
    errand_free(&errand);
    free(id);
    return verdict;
}

static enum verdict show_refusal(const struct cli_options *options, const struct change *change,
                                 const char *id, const struct errand *errand)
{
    struct problem problem = errand->problem;
    const char *hint = errand->doubtful && errand->once
                           ? "It may have taken effect. Look with `taskwell get` before you repeat it."
                           : hint_for_refusal(change->verb, options->given.has[FLAG_FORCE], problem.code);

    if (options->value[FLAG_JSON])
        show_json_refusal(0, id, &problem);
    problem_set(&problem, problem.status, problem.code, "%s: %s", id, errand->problem.detail);
    problem_hint(&problem, hint ? hint : errand->problem.hint);
    return report_problem(&problem);
}

/* A task that is not Unknown may only be in the middle of a query, or have had this very change before. A
 * bulk action has the rules for both, but takes neither a reference nor an attempt. */
static bool is_for_bulk(const struct cli_options *options, const struct errand *refused)
{
    return span_is(span_of(refused->code), "not_unknown") &&
           !options_have(options, FLAGS(FLAG(REFERENCE), FLAG(ATTEMPT)));
}

static enum verdict change_one(struct remote *remote, const struct cli_options *options,
                               const struct change *change, char *id)
{
    struct errand errand = { .body = change->body, .once = change->once };
    enum verdict verdict = VERDICT_DONE;

    errand_about(&errand, id, change->suffix);
    remote_run(remote, &errand);
    if (strcmp(change->verb, "retry") == 0 && errand.status == 200 && !errand.doubtful)
        report("%s: it was retried before, and is not retried again", id);

    if (is_for_bulk(options, &errand))
        verdict = bulk_change(remote, options, change->verb, &id, 1);
    else if (errand.reply == NULL)
        verdict = show_refusal(options, change, id, &errand);
    else if (options->value[FLAG_WAIT])
        verdict = show_outcome(remote, options, errand.reply);
    else
        show_task(options, errand.reply);
    errand_free(&errand);
    return verdict;
}

enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                          const struct change *change, char *const ids[], size_t id_count)
{
    if (id_count > 0 && options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL), FLAG(LIMIT))))
        return report_usage(NULL, "give either ids or filters, not both");
    if (id_count == 0 && !options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL))))
        return report_usage("Give ids, filters such as --to, or --all. --dry-run shows what they select.",
                            "no task to %s was named", change->verb);
    return id_count == 1 && !options->value[FLAG_DRY_RUN]
               ? change_one(remote, options, change, ids[0])
               : bulk_change(remote, options, change->verb, ids, id_count);
}
