/* master/cli/read.c - get, list, summary and suppliers. */
#include <stdlib.h>

#include "base/lists.h"
#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"
#include "master/cli/reasons.h"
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

static enum verdict read_and_show(struct remote *remote, const struct cli_options *options, const char *path,
                                  void (*show)(const struct json *reply))
{
    struct errand errand = { 0 };
    enum verdict verdict = VERDICT_DONE;

    buffer_add_string(&errand.path, path);
    remote_run(remote, &errand, 1);
    if (errand.reply == NULL)
        verdict = report_problem(&errand.problem);
    else if (options->value[FLAG_JSON])
        show_json(errand.reply->raw);
    else
        show(errand.reply);
    errand_free(&errand);
    return verdict;
}

/* Says once what each reason among the groups means. */
static void show_legend(const struct json *groups)
{
    struct table table = { .columns = 2 };
    struct words seen = { 0 };

    JSON_EACH (group, groups) {
        char *reason = json_text(json_member(group, "reason")), *meaning = reason_meaning(reason);

        if (meaning != NULL && !words_have(&seen, span_of(reason))) {
            words_add(&seen, span_of(reason));
            table_add(&table, reason);
            table_add(&table, meaning);
        }
        free(reason);
        free(meaning);
    }
    fputs(seen.count > 0 ? "\n" : "", stdout);
    table_print(&table);
    words_free(&seen);
}

static void show_summary(const struct json *reply)
{
    const struct json *open = json_member(reply, "open");

    if (json_first(open) == NULL) {
        puts("No task is open.");
        return;
    }
    struct table table = table_headed(
        (const char *const[]){ "KIND", "TO", "STATE", "REASON", "TASKS", "NEED A PERSON", "", NULL });
    JSON_EACH (group, open) {
        const struct json *configured = json_member(group, "configured");

        show_cell(&table, group, "/kind");
        show_cell(&table, group, "/to", "/command");
        show_cell(&table, group, "/state");
        show_cell(&table, group, "/reason");
        show_cell(&table, group, "/count");
        show_cell(&table, group, "/needs_person");
        table_add(&table,
                  configured && configured->type == JSON_FALSE ? "not configured on this daemon" : "");
    }
    table_print(&table);
    show_legend(open);
}

enum verdict cli_summary(struct remote *remote, const struct cli_options *options)
{
    return read_and_show(remote, options, "/summary", show_summary);
}

static const char *yes_or_no(const struct json *value)
{
    return value != NULL && value->type == JSON_TRUE ? "yes" : "no";
}

static void show_suppliers(const struct json *reply)
{
    const struct json *suppliers = json_member(reply, "suppliers");

    if (json_first(suppliers) == NULL) {
        puts("No supplier is configured.");
        return;
    }
    struct table table =
        table_headed((const char *const[]){ "NAME", "CONTRACT", "PAUSED", "SENDS", "QUERIES", "AILING",
                                            "ACTIVE", "OPEN", "NEED A PERSON", NULL });
    JSON_EACH (supplier, suppliers) {
        show_cell(&table, supplier, "/name");
        show_cell(&table, supplier, "/contract");
        table_add(&table, yes_or_no(json_member(supplier, "paused")));
        show_cell(&table, supplier, "/health/sends");
        show_cell(&table, supplier, "/health/queries");
        table_add(&table, yes_or_no(json_pointer(supplier, "/health/ailing")));
        show_cell(&table, supplier, "/active");
        show_cell(&table, supplier, "/open");
        show_cell(&table, supplier, "/needs_person");
    }
    table_print(&table);
}

enum verdict cli_suppliers(struct remote *remote, const struct cli_options *options)
{
    return read_and_show(remote, options, "/suppliers", show_suppliers);
}
