#include "master/cli/change.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "master/cli/await.h"
#include "master/cli/pages.h"
#include "master/cli/select.h"
#include "master/cli/show.h"

/* With a filter, only so many tasks and refusals are spelled out. The rest are counted. */
enum { SAMPLE_ROWS = 10, SAMPLE_REFUSALS = 3 };

/* More named tasks than this are counted too, but each refusal is still spelled out. */
enum { MOST_NAMED_ROWS = 50 };

struct total {
    char *what;
    int64_t count;
};

struct totals {
    struct total *items;
    size_t count;
};

struct job {
    const struct change *change;
    struct remote *remote;
    const struct cli_options *options;
    bool filtered, counted, dry;

    char *ids[REMOTE_AT_ONCE]; /* gathered for the next requests */
    size_t id_count;

    struct table rows;
    struct totals outcomes, left_out;
    int64_t accepted, reached;
    enum verdict verdict;
};

/* Counts one more, and returns how many there are now. Takes `what`. */
static int64_t count_as(struct totals *totals, char *what)
{
    for (size_t i = 0; i < totals->count; i++) {
        if (strcmp(totals->items[i].what, what) == 0) {
            free(what);
            return ++totals->items[i].count;
        }
    }
    totals->items = memory_resize(totals->items, totals->count + 1, sizeof *totals->items);
    totals->items[totals->count++] = (struct total){ what, 1 };
    return 1;
}

static void totals_free(struct totals *totals)
{
    for (size_t i = 0; i < totals->count; i++)
        free(totals->items[i].what);
    free(totals->items);
}

/* Such as "Unknown, to acme, read_timeout". */
static char *group_of(const struct json *task)
{
    static const struct {
        const char *pointer, *before;
    } parts[] = {
        { "/state", "" }, { "/to", ", to " }, { "/command", ", command " }, { "/delivery/reason", ", " }
    };
    struct buffer text = { 0 };

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        char *part = json_text(json_pointer(task, parts[i].pointer));
        if (part != NULL)
            buffer_printf(&text, "%s%s", parts[i].before, part);
        free(part);
    }
    if (json_member(task, "next_run_at") != NULL && json_is_text(json_member(task, "state"), "Unknown"))
        buffer_add_string(&text, " (taskwell will come back to them)");
    return buffer_take(&text);
}

static void note_task(struct job *job, const struct json *task)
{
    job->accepted++;
    count_as(&job->outcomes, group_of(task));
    if (job->options->value[FLAG_JSON])
        show_json(task->raw);
    else if (!job->counted || (job->dry && job->accepted <= SAMPLE_ROWS))
        show_task_row(&job->rows, task);
}

static const char *hint_for(const struct job *job, const struct problem *problem)
{
    if (strcmp(problem->code, "unsafe") == 0 && strcmp(job->change->verb, "retry") == 0)
        return "Look in the supplier's records. Add --force only if it does not have the order.";
    if (strcmp(problem->code, "unsafe") == 0 && job->options->value[FLAG_FORCE] != NULL)
        return "Try `taskwell resolve query`, and read the task's attempts with `taskwell get`. If the "
               "supplier "
               "has told you that it will not act on the order, add --attempt with the highest number there.";
    if (strcmp(problem->code, "unsafe") == 0)
        return "Try `taskwell resolve query` first. Add --force only once the supplier has told you that it "
               "does not have the order and will not act on it.";
    if (strcmp(problem->code, "stale") == 0)
        return "Nothing was changed: the task was sent, run or decided on since, and that may have worked. "
               "Read its attempts with `taskwell get`. If you still mean it, add --attempt with the highest "
               "number there.";
    return problem->hint;
}

static void note_refusal(struct job *job, const char *id, const struct errand *errand)
{
    const struct problem *problem = &errand->problem;
    bool doubtful = errand->doubtful && errand->once;

    if (job->options->value[FLAG_JSON])
        show_json_refusal(0, id, problem);
    if (job->filtered && strcmp(problem->code, "stale") == 0) {
        count_as(&job->left_out,
                 string_copy("stale, since a resend was forced before and may have worked (to "
                             "force one again, name it with --attempt)"));
        return;
    }

    int64_t alike = count_as(&job->outcomes, string_format("refused as %s", problem->code));
    job->verdict = report_worse(job->verdict, problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED);
    if (job->filtered && alike > SAMPLE_REFUSALS && !doubtful)
        return;
    report("%s: %s", id, problem->detail);
    if (doubtful)
        report_hint("It may have taken effect. Look with `taskwell get` before you repeat it.");
    else if (alike == 1)
        report_hint(hint_for(job, problem));
}

bool change_ended_as(const struct json *task, const char *reason)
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

/* Two tasks that are not Unknown are no cause for a refusal. One has had this very change, as when a long
 * list of ids is given again. The other is a restored order whose supplier was just being asked: since
 * nothing but force sends it, and the daemon refuses force after that, the change is as safe as it was. */
static void look_again(struct job *job, const char *id, usec deadline, struct errand *refused)
{
    struct errand read = { 0 };

    if (!span_is(span_of(refused->code), "not_unknown"))
        return;
    await_rest(job->remote, id, deadline, &read);
    if (job->change->ends_as != NULL && change_ended_as(read.reply, job->change->ends_as)) {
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

static void send_gathered(struct job *job)
{
    struct errand errands[REMOTE_AT_ONCE] = { 0 };

    for (size_t i = 0; i < job->id_count; i++) {
        if (job->dry)
            errand_about(&errands[i], job->ids[i], "");
        else
            prepare(job->change, job->ids[i], &errands[i]);
    }
    remote_run(job->remote, errands, job->id_count);

    usec deadline = clock_monotonic() + job->options->retry_for;
    for (size_t i = 0; i < job->id_count; i++) {
        if (job->verdict != VERDICT_UNAVAILABLE)
            look_again(job, job->ids[i], deadline, &errands[i]);
        if (errands[i].reply != NULL)
            note_task(job, errands[i].reply);
        else
            note_refusal(job, job->ids[i], &errands[i]);
        report_progress(++job->reached, job->dry ? "found" : "done");
        errand_free(&errands[i]);
        free(job->ids[i]);
    }
    job->id_count = 0;
}

static void gather(struct job *job, const char *id)
{
    if (job->verdict == VERDICT_UNAVAILABLE)
        return;
    job->ids[job->id_count++] = string_copy(id);
    if (job->id_count == REMOTE_AT_ONCE || (job->change->order == STRICTLY_OLDEST_FIRST && !job->dry))
        send_gathered(job);
}

/* This and the next return the room that is left. */
static int64_t change_as_listed(struct job *job, const char *state, int64_t room)
{
    struct pages pages = { .remote = job->remote, .options = job->options, .state = state, .room = room };
    const struct problem *failure = NULL;
    const struct json *tasks = NULL;

    while (job->verdict != VERDICT_UNAVAILABLE && (tasks = pages_next(&pages, &failure)) != NULL) {
        JSON_EACH (task, tasks) {
            char *id = json_text(json_member(task, "id"));

            if (job->dry) {
                note_task(job, task);
                report_progress(job->accepted, "found");
            } else if (id != NULL) {
                gather(job, id);
            }
            free(id);
        }
        send_gathered(job);
    }
    if (failure != NULL)
        job->verdict = report_worse(job->verdict, report_problem(failure));
    pages_free(&pages);
    return failure ? 0 : pages.room;
}

static bool is_wanted(void *arg, const struct json *task)
{
    struct job *job = arg;
    const char *why = job->change->why_left_out ? job->change->why_left_out(task, job->options) : NULL;

    if (why != NULL)
        count_as(&job->left_out, string_copy(why));
    return why == NULL;
}

static int64_t change_matching(struct job *job, const char *state, int64_t room)
{
    struct selection selection = { job->remote, job->options, state, is_wanted, .arg = job };

    if (job->change->order == NEWEST_FIRST && !select_is_of_restored(job->options))
        return change_as_listed(job, state, room);
    job->verdict = report_worse(job->verdict, select_tasks(&selection));
    for (size_t i = 0; i < selection.ids.count && room > 0; i++, room--)
        gather(job, selection.ids.items[i]);
    send_gathered(job);
    if (selection.unsure > 0) {
        report("%" PRId64 " order%s stayed Running, and may match too; run this again later",
               selection.unsure, plural(selection.unsure));
        job->verdict = report_worse(job->verdict, VERDICT_REFUSED);
    }
    words_free(&selection.ids);
    return room;
}

static void show_outcome(struct job *job)
{
    bool rows = job->accepted > 0 && (job->dry || !job->counted);

    if (rows)
        table_print(&job->rows);
    if (job->counted && rows && job->accepted > SAMPLE_ROWS)
        printf("... and %" PRId64 " more\n", job->accepted - SAMPLE_ROWS);
    if (job->counted && job->outcomes.count > 0) {
        struct table table = table_headed((const char *const[]){ "TASKS", "ARE NOW", NULL });
        for (size_t i = 0; i < job->outcomes.count; i++) {
            table_add_count(&table, job->outcomes.items[i].count);
            table_add(&table, job->outcomes.items[i].what);
        }
        fputs(rows ? "\n" : "", stdout);
        table_print(&table);
    }
    if (job->dry && job->accepted > 0)
        printf("\nWould ask to %s %" PRId64 " task%s. Nothing was changed.\n", job->change->verb,
               job->accepted, plural(job->accepted));
    if (job->counted && !job->dry && job->accepted > 0)
        printf("\nAsked to %s %" PRId64 " task%s. `taskwell summary` counts those still open.\n",
               job->change->verb, job->accepted, plural(job->accepted));
    if (job->outcomes.count + job->left_out.count == 0 && job->verdict == VERDICT_DONE)
        puts("No task matches.");
}

static void show_left_out(const struct job *job)
{
    fflush(stdout);
    for (size_t i = 0; i < job->left_out.count; i++) {
        const struct total *total = &job->left_out.items[i];

        fprintf(job->options->value[FLAG_JSON] ? stderr : stdout, "Skipped %" PRId64 " task%s: %s.\n",
                total->count, plural(total->count), total->what);
    }
}

enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                          const struct change *change, char *const ids[], size_t id_count)
{
    if (id_count > 0 && options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL), FLAG(LIMIT))))
        return report_usage(NULL, "give either ids or filters, not both");
    if (id_count == 0 && !options_have(options, FLAGS(FILTER_FLAGS, FLAG(ALL))))
        return report_usage("Give ids, filters such as --to, or --all. --dry-run shows what they select.",
                            "no task to %s was named", change->verb);

    struct job job = { .change = change,
                       .remote = remote,
                       .options = options,
                       .filtered = id_count == 0,
                       .counted = id_count == 0 || id_count > MOST_NAMED_ROWS,
                       .dry = options->value[FLAG_DRY_RUN] != NULL,
                       .rows = show_task_table() };
    int64_t room = options->limit ? options->limit : INT64_MAX;

    for (size_t i = 0; i < id_count; i++)
        gather(&job, ids[i]);
    send_gathered(&job);
    if (job.filtered && options->value[FLAG_IF_STATE] != NULL)
        change_matching(&job, NULL, room);
    else if (job.filtered)
        for (const char *const *state = change->states; *state != NULL; state++)
            room = change_matching(&job, *state, room);

    report_progress_end();
    if (!options->value[FLAG_JSON])
        show_outcome(&job);
    show_left_out(&job);
    if (job.verdict == VERDICT_UNAVAILABLE && job.accepted > 0)
        report("stopped early: some tasks were not reached");
    totals_free(&job.outcomes);
    totals_free(&job.left_out);
    buffer_free(&job.rows.cells);
    return job.verdict;
}
