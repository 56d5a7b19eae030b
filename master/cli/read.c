/* master/cli/read.c - list, summary and suppliers. */
#include <stdlib.h>

#include "base/lists.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"
#include "master/cli/reasons.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

static enum verdict show_count(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };
    struct buffer line = { 0 };

    buffer_add_string(&errand.path, "/tasks?limit=1&count=true");
    pages_add_filters(&errand, options);
    remote_run(remote, &errand);

    enum verdict verdict = errand.reply ? VERDICT_DONE : report_problem(&errand.problem);
    const struct json *count = json_member(errand.reply, "count");
    bool capped = show_is_true(json_member(errand.reply, "count_capped"));
    buffer_add_char(&line, '{');
    json_put_integer(&line, "count", show_number(count));
    json_put_bool(&line, "count_capped", capped);
    buffer_add_char(&line, '}');
    if (errand.reply != NULL && options->value[FLAG_JSON])
        show_json(buffer_span(&line));
    else if (errand.reply != NULL)
        show_sentence("", count, capped ? " or more" : "");
    buffer_free(&line);
    errand_free(&errand);
    return verdict;
}

enum verdict cli_list(struct remote *remote, const struct cli_options *options)
{
    if (options->word_count > 0)
        return report_usage("Filter with flags such as --state, or read one task with `taskwell get ID`.",
                            "list does not take \"%s\"", options->words[0]);
    return options->value[FLAG_ONLY_COUNT] ? show_count(remote, options)
                                           : ask_for_list(remote, options, view_of_tasks(options));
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

    static const char *const headings[] = { "TENANT", "KIND",          "TO", "STATE", "REASON",
                                            "TASKS",  "NEED A PERSON", "",   NULL };
    bool of_all = json_member(json_first(open), "tenant") != NULL;
    struct table table = table_headed(headings + !of_all);
    JSON_EACH (group, open) {
        const struct json *configured = json_member(group, "configured");

        if (of_all)
            show_cell(&table, group, "/tenant");
        show_cell(&table, group, "/kind");
        show_cell(&table, group, "/to", "/command", "/queue", "/endpoint");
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
    return ask_for(remote, options, "/summary", show_summary);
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
        if (json_member(supplier, "contract") != NULL)
            show_cell(&table, supplier, "/contract");
        else
            table_add(&table, "not configured");
        show_cell_as(&table, json_member(supplier, "paused"), AS_YES_NO);
        show_cell(&table, supplier, "/health/sends");
        show_cell(&table, supplier, "/health/queries");
        show_cell_as(&table, json_pointer(supplier, "/health/ailing"), AS_YES_NO);
        show_cell(&table, supplier, "/active");
        show_cell(&table, supplier, "/open");
        show_cell(&table, supplier, "/needs_person");
    }
    table_print(&table);
}

enum verdict cli_suppliers(struct remote *remote, const struct cli_options *options)
{
    return ask_for(remote, options, "/suppliers", show_suppliers);
}
