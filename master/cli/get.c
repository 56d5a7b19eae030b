/* master/cli/get.c - shows tasks, each with the tasks that belong to its story. */
#include <stdlib.h>
#include <sys/param.h>

#include "master/cli/await.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

enum { MOST_RELATIVES = 20 };

/* The tasks that pass one filter, shown if there are at least so many. */
struct relatives {
    const char *heading;
    enum flag filter;
    int64_t least;
};

static const struct relatives
    of_order = { "The order's tasks, newest first:", FLAG_IF_ORDER_ID, 2 },
    of_unknown_id = { "No task has this id. The tasks of the order with it, newest first:", FLAG_IF_ORDER_ID,
                      1 },
    dependents = { "\nTasks that come after it:", FLAG_IF_AFTER, 1 },
    deliveries = { "\nIts deliveries:", FLAG_IF_PARENT, 1 };

/* Returns whether it showed any. */
static bool show_relatives(struct remote *remote, const struct cli_options *options,
                           const struct relatives *sort, const char *value, enum verdict *verdict)
{
    struct cli_options filter = *options;
    struct pages pages = { remote, &filter, "tasks", .room = value ? MOST_RELATIVES : 0 };
    const struct problem *failure = NULL;

    filter.value[sort->filter] = value;

    const struct json *tasks = pages_next(&pages, &failure);
    bool enough = tasks != NULL && MOST_RELATIVES - pages.room >= sort->least;
    if (failure != NULL)
        *verdict = report_worse(*verdict, report_problem(failure));
    if (enough) {
        struct list_view view = sort == &deliveries ? view_of_deliveries() : view_of_tasks(options);

        puts(sort->heading);
        JSON_EACH (task, tasks)
            list_view_add(&view, task);
        table_print(&view.table);
        if (pages.more)
            printf("... and more, which `taskwell list %s` finds\n", flag_table[sort->filter].name);
    }
    pages_free(&pages);
    return enough;
}

static enum verdict show_story(struct remote *remote, const struct cli_options *options, const char *id,
                               const struct json *task)
{
    const struct json *kind = json_member(task, "kind");
    char *order_id = json_text(json_member(task, "order_id"));
    enum verdict verdict = VERDICT_DONE;

    if (show_relatives(remote, options, &of_order, order_id, &verdict))
        putchar('\n');
    view_task(task);
    if (json_is_text(kind, "event") || json_is_text(kind, "replay"))
        show_relatives(remote, options, &deliveries, id, &verdict);
    show_relatives(remote, options, &dependents, id, &verdict);
    free(order_id);
    return verdict;
}

static enum verdict show_task(struct remote *remote, const struct cli_options *options, const char *id,
                              const struct errand *errand)
{
    enum verdict verdict = VERDICT_DONE;

    if (errand->status == 404 && !options->value[FLAG_JSON])
        show_relatives(remote, options, &of_unknown_id, id, &verdict);
    if (errand->reply == NULL)
        return report_worse(verdict, report_problem(&errand->problem));
    if (options->value[FLAG_JSON])
        show_json(errand->reply->raw);
    else
        verdict = show_story(remote, options, id, errand->reply);
    return options->value[FLAG_WAIT] ? report_worse(verdict, await_verdict(errand->reply)) : verdict;
}

enum verdict cli_get(struct remote *remote, const struct cli_options *options)
{
    struct errand errands[REMOTE_AT_ONCE] = { 0 };
    usec deadline = await_deadline(options);
    enum verdict verdict = VERDICT_DONE;

    if (options->word_count == 0)
        return report_usage("See `taskwell list` for the ids.", "get needs a task's id");
    for (size_t i = 0; i < options->word_count && verdict != VERDICT_UNAVAILABLE; i++) {
        if (i % REMOTE_AT_ONCE == 0)
            await_tasks(remote, options->words + i, MIN(options->word_count - i, REMOTE_AT_ONCE), deadline,
                        errands);
        fputs(i > 0 && !options->value[FLAG_JSON] ? "\n" : "", stdout);
        verdict = report_worse(verdict,
                               show_task(remote, options, options->words[i], &errands[i % REMOTE_AT_ONCE]));
        errand_free(&errands[i % REMOTE_AT_ONCE]);
    }
    for (size_t i = 0; i < REMOTE_AT_ONCE; i++)
        errand_free(&errands[i]);
    return verdict;
}
