/* master/cli/bulk_actions.c - the actions of `taskwell bulk`, which look after a bulk action once it has
 * begun. */
#include "master/cli/ask.h"
#include "master/cli/bulk.h"
#include "master/cli/bulk_report.h"
#include "master/cli/commands.h"
#include "master/cli/show.h"

static struct table bulk_table(void)
{
    return table_headed((const char *const[]){ "ID", "ACTION", "FORCED", "STATE", "TASKS", "CREATED", "BY",
                                               "FILTERS", NULL });
}

static void add_bulk_row(struct table *table, const struct json *bulk)
{
    show_cell(table, bulk, "/id");
    show_cell(table, bulk, "/action");
    show_cell_as(table, json_member(bulk, "force"), AS_YES_NO);
    show_cell(table, bulk, "/state");
    show_cell(table, bulk, "/total");
    show_cell_as(table, json_member(bulk, "created_at"), AS_TIME);
    show_cell(table, bulk, "/actor");
    show_cell(table, bulk, "/scope");
}

static void show_list(const struct json *reply)
{
    const struct json *actions = json_member(reply, "actions");

    if (json_first(actions) == NULL) {
        puts("There was no bulk action lately.");
        return;
    }

    struct table table = bulk_table();
    JSON_EACH (bulk, actions)
        add_bulk_row(&table, bulk);
    table_print(&table);
}

static enum verdict list_bulk(struct remote *remote, const struct cli_options *options)
{
    return ask_for(remote, options, "/bulk", show_list);
}

typedef enum verdict bulk_fn(struct remote *remote, const struct cli_options *options,
                             const struct json *bulk);

static enum verdict with_bulk(struct remote *remote, const struct cli_options *options, bulk_fn *use)
{
    struct errand errand = { 0 };

    errand_about_one_of(&errand, "bulk", options->words[0], "");
    remote_run(remote, &errand);

    enum verdict verdict =
        errand.reply ? use(remote, options, errand.reply) : report_problem(&errand.problem);
    errand_free(&errand);
    return verdict;
}

static enum verdict show_bulk(struct remote *remote, const struct cli_options *options,
                              const struct json *bulk)
{
    if (options->value[FLAG_ALL])
        return bulk_report_all(remote, options, bulk);
    if (options->value[FLAG_JSON]) {
        show_json(bulk->raw);
        return VERDICT_DONE;
    }

    struct table table = bulk_table();
    add_bulk_row(&table, bulk);
    table_print(&table);
    putchar('\n');
    bulk_report(remote, options, bulk, false); /* what it refused then is no failure of this command */
    return VERDICT_DONE;
}

static enum verdict get_bulk(struct remote *remote, const struct cli_options *options)
{
    return with_bulk(remote, options, show_bulk);
}

static enum verdict stop_and_show(struct remote *remote, const struct cli_options *options,
                                  const struct json *bulk)
{
    struct errand errand = { 0 };

    bulk_stop(remote, options, bulk, &errand);

    enum verdict verdict =
        errand.reply ? show_bulk(remote, options, errand.reply) : report_problem(&errand.problem);
    errand_free(&errand);
    return verdict;
}

static enum verdict stop_bulk(struct remote *remote, const struct cli_options *options)
{
    return with_bulk(remote, options, stop_and_show);
}

static enum verdict resume_bulk(struct remote *remote, const struct cli_options *options)
{
    return with_bulk(remote, options, bulk_resume);
}

const struct client_command bulk_actions[] = {
    {
        .name = "list",
        .arguments = "",
        .purpose = "list the latest bulk actions",
        .run = list_bulk,
        .details = "A cancel, resolve or retry with filters is a bulk action, here or in the console.\n",
        .examples = "  taskwell bulk\n",
    },
    {
        .name = "get",
        .arguments = "ID",
        .purpose = "show what became of its tasks",
        .run = get_bulk,
        .flags = FLAGS(FLAG(ALL)),
        .takes_a_name = true,
        .details = "Counts the tasks by what was done and how they stand now. --all lists each.\n",
        .examples = "  taskwell bulk get 12 --all\n",
    },
    {
        .name = "stop",
        .arguments = "ID",
        .purpose = "leave the rest of its tasks alone",
        .run = stop_bulk,
        .takes_a_name = true,
        .details =
            "What it has done stays done. It finishes the batch in hand, and the report waits for that.\n",
        .examples = "  taskwell bulk stop 12\n",
    },
    {
        .name = "resume",
        .arguments = "ID",
        .purpose = "go on after a stop",
        .run = resume_bulk,
        .takes_a_name = true,
        .details = "Goes on with the tasks that it has not reached, and reports on all of them.\n",
        .examples = "  taskwell bulk resume 12\n",
    },
    { 0 },
};
