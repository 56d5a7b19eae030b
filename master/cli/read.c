/* master/cli/read.c - get, list and summary. */
#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"
#include "master/cli/show.h"
#include "task/filter.h"

enum verdict cli_get(struct remote *remote, const struct cli_options *options)
{
    usec deadline = await_deadline(options);
    enum verdict verdict = VERDICT_DONE;

    if (options->word_count == 0)
        return report_usage("See `taskwell list` for the ids.", "get needs a task's id");
    for (size_t i = 0; i < options->word_count && verdict != VERDICT_UNAVAILABLE; i++) {
        struct errand errand = { 0 };

        await_task(remote, options->words[i], deadline, &errand);
        if (errand.reply == NULL) {
            verdict = report_worse(verdict, report_problem(&errand.problem));
        } else if (options->value[FLAG_JSON]) {
            show_json(errand.reply->raw);
        } else {
            fputs(i > 0 ? "\n" : "", stdout);
            show_task(errand.reply);
        }
        if (errand.reply != NULL && options->value[FLAG_WAIT])
            verdict = report_worse(verdict, await_verdict(errand.reply));
        errand_free(&errand);
    }
    return verdict;
}

enum verdict cli_list(struct remote *remote, const struct cli_options *options)
{
    if (options->word_count > 0)
        return report_usage("Filter with flags such as --state, or read one task with `taskwell get ID`.",
                            "list does not take \"%s\"", options->words[0]);

    int64_t limit = options->limit             ? options->limit
                    : options->value[FLAG_ALL] ? INT64_MAX
                                               : FILTER_USUAL_LIMIT;
    struct pages pages = { .remote = remote, .options = options, .room = limit };
    struct table table = show_task_table();
    const struct problem *failure = NULL;

    for (const struct json *tasks; (tasks = pages_next(&pages, &failure)) != NULL;) {
        JSON_EACH (task, tasks) {
            if (options->value[FLAG_JSON])
                show_json(task->raw);
            else
                show_task_row(&table, task);
        }
        if (!options->value[FLAG_JSON] && pages.room < limit)
            table_print(&table);
    }

    enum verdict verdict = failure ? report_problem(failure) : VERDICT_DONE;
    if (pages.more && options->limit == 0)
        report("these are the newest %d; --all or --limit shows more", FILTER_USUAL_LIMIT);
    if (failure == NULL && pages.room == limit && !options->value[FLAG_JSON])
        puts("No task matches.");
    buffer_free(&table.cells);
    pages_free(&pages);
    return verdict;
}

static void show_summary(const struct json *open)
{
    if (json_first(open) == NULL) {
        puts("No task is open.");
        return;
    }
    struct table table = table_headed(
        (const char *const[]){ "KIND", "TO", "STATE", "REASON", "TASKS", "NEED A PERSON", NULL });
    JSON_EACH (group, open) {
        show_cell(&table, group, "/kind");
        show_cell(&table, group, "/to", "/command");
        show_cell(&table, group, "/state");
        show_cell(&table, group, "/reason");
        show_cell(&table, group, "/count");
        show_cell(&table, group, "/needs_person");
    }
    table_print(&table);
}

enum verdict cli_summary(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };
    enum verdict verdict = VERDICT_DONE;

    if (options->word_count > 0)
        return report_usage(NULL, "summary does not take \"%s\"", options->words[0]);
    buffer_add_string(&errand.path, "/summary");
    remote_run(remote, &errand, 1);
    if (errand.reply == NULL)
        verdict = report_problem(&errand.problem);
    else if (options->value[FLAG_JSON])
        show_json(errand.reply->raw);
    else
        show_summary(json_member(errand.reply, "open"));
    errand_free(&errand);
    return verdict;
}
