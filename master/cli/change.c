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

struct job {
    const struct change *change;
    struct remote *remote;
    const struct cli_options *options;
    struct list_view view;
    struct words awaited; /* for --wait */
    int64_t accepted;
    const char *last_hint;
    enum verdict verdict;
};

/* The daemon answers 200 to these, though nothing was changed. */
static void note_if_in_vain(const struct job *job, const char *id, const struct errand *errand)
{
    const struct json *state = json_member(errand->reply, "state");
    bool succeeded = json_is_text(state, "Succeeded");

    if (strcmp(job->change->verb, "retry") == 0 && errand->status == 200 && !errand->doubtful)
        report("%s: it was retried before, and is not retried again", id);
    if (strcmp(job->change->verb, "cancel") == 0 && (succeeded || json_is_text(state, "Failed")))
        report("%s: too late, it has %s", id, succeeded ? "succeeded" : "failed");
}

static void show_task(struct job *job, const struct json *task)
{
    if (job->options->value[FLAG_JSON])
        show_json(task->raw);
    else
        job->view.add_row(&job->view.table, task);
}

static void note_task(struct job *job, const char *id, const struct errand *errand)
{
    char *made = json_text(json_member(errand->reply, "id")); /* a retry has an id of its own */

    job->accepted++;
    if (!job->options->value[FLAG_DRY_RUN])
        note_if_in_vain(job, id, errand);
    if (job->options->value[FLAG_WAIT] && !job->options->value[FLAG_DRY_RUN] && made != NULL)
        words_add(&job->awaited, span_of(made));
    else
        show_task(job, errand->reply);
    free(made);
}

static void note_refusal(struct job *job, const char *id, const struct errand *errand)
{
    const struct problem *problem = &errand->problem;
    const char *hint =
        hint_for_refusal(job->change->verb, job->options->given.has[FLAG_FORCE], problem->code);

    if (job->options->value[FLAG_JSON])
        show_json_refusal(0, id, problem);
    job->verdict = report_worse(job->verdict, problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED);
    report("%s: %s", id, problem->detail);
    if (errand->doubtful && errand->once)
        report_hint("It may have taken effect. Look with `taskwell get` before you repeat it.");
    else if (hint == NULL || hint != job->last_hint)
        report_hint(hint ? hint : problem->hint);
    job->last_hint = hint;
}

static bool has_ended_as(const struct json *task, const char *reason)
{
    return json_member(task, "finished_at") != NULL &&
           (json_is_text(json_pointer(task, "/error/code"), reason) ||
            json_is_text(json_pointer(task, "/delivery/reason"), reason));
}

static void prepare(const struct change *change, const char *id, struct errand *errand)
{
    *errand = (struct errand){ .body = change->body, .once = change->once };
    errand_about(errand, id, change->suffix);
}

/* Two tasks that are not Unknown are no cause for a refusal. One has had this very change, as when a
 * list of ids is given again. The other is a restored order whose supplier was just being asked: since
 * nothing but force sends it, and the daemon refuses force after that, the change is as safe as it was. */
static void look_again(struct job *job, const char *id, usec deadline, struct errand *refused)
{
    struct errand read = { 0 };

    if (!span_is(span_of(refused->code), "not_unknown"))
        return;
    await_rest(job->remote, id, deadline, &read);
    if (job->change->ends_as != NULL && has_ended_as(read.reply, job->change->ends_as)) {
        errand_free(refused);
        *refused = read;
        return;
    }
    if (json_is_text(json_member(read.reply, "state"), "Unknown") &&
        json_is_text(json_pointer(read.reply, "/delivery/reason"), "restored")) {
        errand_free(refused);
        prepare(job->change, id, refused);
        remote_run(job->remote, refused, 1);
    }
    errand_free(&read);
}

static void change_one(struct job *job, const char *id, usec deadline)
{
    struct errand errand = { 0 };

    if (job->options->value[FLAG_DRY_RUN])
        errand_about(&errand, id, "");
    else
        prepare(job->change, id, &errand);
    remote_run(job->remote, &errand, 1);
    look_again(job, id, deadline, &errand);
    if (errand.reply != NULL)
        note_task(job, id, &errand);
    else
        note_refusal(job, id, &errand);
    errand_free(&errand);
}

static void show_outcomes(struct job *job)
{
    usec deadline = await_deadline(job->options);

    for (size_t i = 0; i < job->awaited.count && job->verdict != VERDICT_UNAVAILABLE; i++) {
        struct errand errand = { 0 };

        await_outcome(job->remote, job->awaited.items[i], deadline, &errand);
        if (errand.reply != NULL)
            show_task(job, errand.reply);
        job->verdict = report_worse(job->verdict, errand.reply ? await_verdict(errand.reply)
                                                               : report_problem(&errand.problem));
        errand_free(&errand);
    }
    words_free(&job->awaited);
}

static enum verdict change_named(struct remote *remote, const struct cli_options *options,
                                 const struct change *change, char *const ids[], size_t id_count)
{
    struct job job = { change, remote, options, .view = view_of_tasks(options) };
    usec deadline = clock_monotonic() + options->retry_for;
    size_t reached = 0;

    while (reached < id_count && job.verdict != VERDICT_UNAVAILABLE)
        change_one(&job, ids[reached++], deadline);
    show_outcomes(&job);
    if (job.accepted > 0 && !options->value[FLAG_JSON]) {
        table_print(&job.view.table);
        if (options->value[FLAG_DRY_RUN])
            bulk_say_dry_run(change->verb, job.accepted);
    }
    if (reached < id_count)
        report("stopped early: %s and those after it were not reached", ids[reached]);
    buffer_free(&job.view.table.cells);
    return job.verdict;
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
