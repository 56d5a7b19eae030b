/* master/cli/change.c - cancel, resolve and retry: one request a task, for named tasks or all that match. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"
#include "master/cli/show.h"
#include "task/step.h"

/* With a filter, only so many tasks and refusals are spelled out. The rest are counted. */
enum { SAMPLE_ROWS = 10, SAMPLE_REFUSALS = 3 };

struct change {
    const char *verb, *suffix;
    struct span body;
    bool once;
    const char *const *states; /* those it takes when there is no --state; NULL ends them */
};

struct total {
    char *what;
    int64_t count;
};

struct job {
    const struct change *change;
    struct remote *remote;
    const struct cli_options *options;
    bool bulk, dry;

    char *ids[REMOTE_AT_ONCE]; /* gathered for the next requests */
    size_t id_count;

    struct table rows;
    struct total *totals;
    size_t total_count;
    int64_t accepted, refused;
    enum verdict verdict;
};

/* Counts one more, and returns how many there are now. Takes `what`. */
static int64_t count_as(struct job *job, char *what)
{
    for (size_t i = 0; i < job->total_count; i++) {
        if (strcmp(job->totals[i].what, what) == 0) {
            free(what);
            return ++job->totals[i].count;
        }
    }
    job->totals = memory_resize(job->totals, job->total_count + 1, sizeof *job->totals);
    job->totals[job->total_count++] = (struct total){ what, 1 };
    return 1;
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
    count_as(job, group_of(task));
    if (job->options->value[FLAG_JSON])
        show_json(task->raw);
    else if (!job->bulk || (job->dry && job->accepted <= SAMPLE_ROWS))
        show_task_row(&job->rows, task);
}

static void note_refusal(struct job *job, const char *id, const struct errand *errand)
{
    const struct problem *problem = &errand->problem;
    int64_t alike = count_as(job, string_format("refused as %s", problem->code));
    bool doubtful = errand->doubtful && errand->once;

    job->refused++;
    job->verdict = report_worse(job->verdict, problem->status >= 500 ? VERDICT_UNAVAILABLE : VERDICT_REFUSED);
    if (job->options->value[FLAG_JSON])
        show_json_refusal(0, id, problem);
    if (job->bulk && alike > SAMPLE_REFUSALS && !doubtful)
        return;
    report("%s: %s", id, problem->detail);
    if (doubtful)
        report_hint("It may have taken effect. Look with `taskwell get` before you repeat it.");
    else if (alike == 1 && strcmp(problem->code, "unsafe") == 0)
        report_hint(
            "Try `taskwell resolve query` first. Add --force only once the supplier has told you that it "
            "does not have the order and will not act on it.");
    else if (alike == 1)
        report_hint(problem->hint);
}

static void send_gathered(struct job *job)
{
    struct errand errands[REMOTE_AT_ONCE] = { 0 };

    for (size_t i = 0; i < job->id_count; i++) {
        if (!job->dry)
            errands[i] = (struct errand){ .body = job->change->body, .once = job->change->once };
        errand_about(&errands[i], job->ids[i], job->dry ? "" : job->change->suffix);
    }
    remote_run(job->remote, errands, job->id_count);
    for (size_t i = 0; i < job->id_count; i++) {
        if (errands[i].reply != NULL)
            note_task(job, errands[i].reply);
        else
            note_refusal(job, job->ids[i], &errands[i]);
        errand_free(&errands[i]);
        free(job->ids[i]);
    }
    job->id_count = 0;
}

/* Takes the id. */
static void gather(struct job *job, char *id)
{
    if (id == NULL || job->verdict == VERDICT_UNAVAILABLE) {
        free(id);
        return;
    }
    job->ids[job->id_count++] = id;
    if (job->id_count == REMOTE_AT_ONCE)
        send_gathered(job);
}

/* Returns the room that is left. */
static int64_t change_matching(struct job *job, const char *state, int64_t room)
{
    struct pages pages = { .remote = job->remote, .options = job->options, .state = state, .room = room };
    const struct problem *failure = NULL;
    const struct json *tasks = NULL;

    while (job->verdict != VERDICT_UNAVAILABLE && (tasks = pages_next(&pages, &failure)) != NULL) {
        JSON_EACH (task, tasks) {
            if (job->dry)
                note_task(job, task);
            else
                gather(job, json_text(json_member(task, "id")));
            report_progress(job->accepted + job->refused, job->dry ? "found" : "done");
        }
        send_gathered(job);
    }
    if (failure != NULL)
        job->verdict = report_worse(job->verdict, report_problem(failure));
    pages_free(&pages);
    return failure ? 0 : pages.room;
}

static void show_outcome(struct job *job)
{
    bool rows = job->accepted > 0 && (job->dry || !job->bulk);

    if (rows)
        table_print(&job->rows);
    if (job->bulk && rows && job->accepted > SAMPLE_ROWS)
        printf("... and %" PRId64 " more\n", job->accepted - SAMPLE_ROWS);
    if (job->bulk && job->total_count > 0) {
        struct table table = table_headed((const char *const[]){ "TASKS", "ARE NOW", NULL });
        for (size_t i = 0; i < job->total_count; i++) {
            table_add_count(&table, job->totals[i].count);
            table_add(&table, job->totals[i].what);
        }
        fputs(rows ? "\n" : "", stdout);
        table_print(&table);
    }
    if (job->dry && job->accepted > 0)
        printf("\nWould ask to %s %" PRId64 " task%s. Nothing was changed.\n", job->change->verb,
               job->accepted, plural(job->accepted));
    if (job->bulk && !job->dry && job->accepted > 0)
        printf("\nAsked to %s %" PRId64 " task%s. `taskwell summary` counts those still open.\n",
               job->change->verb, job->accepted, plural(job->accepted));
    if (job->total_count == 0 && job->verdict == VERDICT_DONE)
        puts("No task matches.");
}

static enum verdict change_tasks(struct remote *remote, const struct cli_options *options,
                                 const struct change *change, char *const ids[], size_t id_count)
{
    uint64_t selectors = FILTER_FLAGS | FLAG(ALL);

    if (id_count > 0 && (options->given & (selectors | FLAG(LIMIT))))
        return report_usage(NULL, "give either ids or filters, not both");
    if (id_count == 0 && !(options->given & selectors))
        return report_usage("Give ids, filters such as --to, or --all. --dry-run shows what they select.",
                            "no task to %s was named", change->verb);

    struct job job = { .change = change,
                       .remote = remote,
                       .options = options,
                       .bulk = id_count == 0,
                       .dry = options->value[FLAG_DRY_RUN] != NULL,
                       .rows = show_task_table() };
    int64_t room = options->limit ? options->limit : INT64_MAX;

    for (size_t i = 0; i < id_count; i++)
        gather(&job, string_copy(ids[i]));
    send_gathered(&job);
    if (job.bulk && options->value[FLAG_IF_STATE] != NULL)
        change_matching(&job, NULL, room);
    else if (job.bulk)
        for (const char *const *state = change->states; *state != NULL; state++)
            room = change_matching(&job, *state, room);

    report_progress_end();
    if (!options->value[FLAG_JSON])
        show_outcome(&job);
    if (job.verdict == VERDICT_UNAVAILABLE && job.accepted > 0)
        report("stopped early: some tasks were not reached");
    for (size_t i = 0; i < job.total_count; i++)
        free(job.totals[i].what);
    free(job.totals);
    buffer_free(&job.rows.cells);
    return job.verdict;
}

enum verdict cli_cancel(struct remote *remote, const struct cli_options *options)
{
    /* Queued ones first, or they would start in the slots that the running ones give up. */
    static const char *const open[] = { "Queued", "Unknown", "Running", NULL };
    struct change change = { .verb = "cancel", .suffix = "/cancel", .body = span_of(""), .states = open };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

enum verdict cli_retry(struct remote *remote, const struct cli_options *options)
{
    /* Somebody meant to stop a Cancelled task, so those are taken only by name or by --state. */
    static const char *const failed[] = { "Failed", NULL };
    struct change change = { .verb = "retry", .suffix = "/retry", .body = span_of(""), .states = failed };

    return change_tasks(remote, options, &change, options->words, options->word_count);
}

static const char *action_named(const char *word)
{
    for (enum resolve_action action = RESOLVE_CONFIRM; action <= RESOLVE_RESEND; action++)
        if (strcasecmp(word, resolve_action_name(action)) == 0)
            return resolve_action_name(action);
    return NULL;
}

enum verdict cli_resolve(struct remote *remote, const struct cli_options *options)
{
    static const char *const unknown[] = { "Unknown", NULL };
    const char *action = options->word_count > 0 ? action_named(options->words[0]) : NULL;
    struct buffer body = { 0 };

    if (action == NULL)
        return report_usage("For example: taskwell resolve query ID",
                            "resolve needs an action first: query, confirm, resend or abandon");
    if (options->value[FLAG_REFERENCE] != NULL && options->word_count != 2)
        return report_usage(NULL, "--reference belongs to one order, so it needs exactly one id");

    buffer_add_char(&body, '{');
    json_put_text(&body, "action", action);
    json_put_text(&body, "reference", options->value[FLAG_REFERENCE]);
    json_put_text(&body, "note", options->value[FLAG_NOTE]);
    if (options->value[FLAG_FORCE])
        json_put_bool(&body, "force", true);
    buffer_add_char(&body, '}');

    /* Each resend permits one more send, so a lost reply is never a reason to ask again. */
    struct change change = { .verb = action,
                             .suffix = "/resolve",
                             .body = buffer_span(&body),
                             .once = strcmp(action, "query") != 0,
                             .states = unknown };
    enum verdict verdict =
        change_tasks(remote, options, &change, options->words + 1, options->word_count - 1);
    buffer_free(&body);
    return verdict;
}
