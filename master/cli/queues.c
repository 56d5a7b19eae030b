/* master/cli/queues.c - the queues of jobs, and one queue's workers and running jobs. */
#include "master/cli/commands.h"
#include "master/cli/show.h"
#include "master/cli/task_view.h"

static struct table queue_table(void)
{
    return table_headed((const char *const[]){ "NAME", "PAUSED", "QUEUED", "READY", "OLDEST", "RUNNING",
                                               "UNKNOWN", "WORKERS", NULL });
}

static void add_queue_row(struct table *table, const struct json *queue)
{
    int64_t workers = 0;

    JSON_EACH (worker, json_member(queue, "workers"))
        workers++;
    show_cell(table, queue, "/name");
    show_cell_as(table, json_member(queue, "paused"), AS_YES_NO);
    show_cell(table, queue, "/queued");
    show_cell(table, queue, "/ready");
    show_cell_as(table,
                 show_number(json_member(queue, "ready")) > 0 ? json_member(queue, "oldest_age_ms") : NULL,
                 AS_AGE);
    show_cell(table, queue, "/running");
    show_cell(table, queue, "/unknown");
    table_add_count(table, workers);
}

static void show_queues(const struct json *reply)
{
    const struct json *queues = json_member(reply, "queues");

    if (json_first(queues) == NULL) {
        puts("No queue has jobs or workers.");
        return;
    }

    struct table table = queue_table();
    JSON_EACH (queue, queues)
        add_queue_row(&table, queue);
    table_print(&table);
    if (!show_is_true(json_member(reply, "complete")))
        puts("... and more");
}

static enum verdict list_queues(struct remote *remote, const struct cli_options *options)
{
    return ask_for(remote, options, "/queues", show_queues);
}

static void show_queue(const struct json *queue)
{
    const struct json *workers = json_member(queue, "workers");
    struct table table = queue_table();

    add_queue_row(&table, queue);
    table_print(&table);
    if (json_first(workers) == NULL) {
        puts("\nNo worker was seen lately.");
        return;
    }
    table = table_headed((const char *const[]){ "WORKER", "SEEN", "RUNNING", NULL });
    JSON_EACH (worker, workers) {
        show_cell(&table, worker, "/name");
        show_cell_as(&table, json_member(worker, "seen_at"), AS_TIME);
        show_cell(&table, worker, "/running");
    }
    putchar('\n');
    table_print(&table);
}

static void add_job_row(struct table *table, const struct json *job)
{
    show_cell(table, job, "/id");
    show_cell(table, job, "/worker");
    show_cell_as(table, json_member(job, "lease_ends_at"), AS_TIME);
    show_cell_as(table, json_member(job, "progress"), AS_REMARK);
}

static enum verdict show_running(struct remote *remote, const struct cli_options *options)
{
    struct cli_options filter = *options;

    filter.value[FLAG_IF_QUEUE] = options->words[0];
    filter.value[FLAG_IF_STATE] = "Running";
    putchar('\n');
    return ask_for_list(remote, &filter,
                        (struct list_view){ "tasks", "No job is running.",
                                            table_headed((const char *const[]){
                                                "RUNNING JOB", "WORKER", "LEASE ENDS", "PROGRESS", NULL }),
                                            add_job_row });
}

static enum verdict get_queue(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };
    const struct json *found = NULL;
    enum verdict verdict = VERDICT_DONE;

    buffer_add_string(&errand.path, "/queues");
    remote_run(remote, &errand);
    JSON_EACH (queue, json_member(errand.reply, "queues"))
        if (json_is_text(json_member(queue, "name"), options->words[0]))
            found = queue;
    if (errand.reply != NULL && found == NULL)
        problem_set(&errand.problem, 404, "not_found", "queue \"%s\" %s", options->words[0],
                    show_is_true(json_member(errand.reply, "complete"))
                        ? "has no open job, and no worker was seen lately"
                        : "is not among those that the daemon lists");
    if (found == NULL) {
        verdict = report_problem(&errand.problem);
    } else if (options->value[FLAG_JSON]) {
        show_json(found->raw);
    } else {
        show_queue(found);
        verdict = show_running(remote, options);
    }
    errand_free(&errand);
    return verdict;
}

static void show_pause(const struct json *queue)
{
    show_sentence("The queue \"", json_member(queue, "name"),
                  show_is_true(json_member(queue, "paused")) ? "\" is paused." : "\" is no longer paused.");
}

static enum verdict pause_queue(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "queues", "/pause", show_pause);
}

static enum verdict resume_queue(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "queues", "/resume", show_pause);
}

const struct client_command queue_actions[] = {
    {
        .name = "list",
        .arguments = "",
        .purpose = "show each queue's depth, age and workers",
        .run = list_queues,
        .details = "READY counts the queued jobs that a worker could take now, and OLDEST is how long the\n"
                   "first of those has waited. WORKERS are those that were seen lately.\n",
        .examples = "  watch taskwell queues\n",
    },
    {
        .name = "get",
        .arguments = "NAME",
        .purpose = "show a queue's workers, and its running jobs with their progress",
        .run = get_queue,
        .flags = FLAGS(FLAG(LIMIT), FLAG(ALL)),
        .takes_a_name = true,
        .details = "Shows the queue, its workers, and its newest 50 running jobs.\n",
        .examples = "  watch taskwell queue get mail\n",
    },
    {
        .name = "pause",
        .arguments = "NAME",
        .purpose = "hand out no more of its jobs",
        .run = pause_queue,
        .takes_a_name = true,
        .details = "Jobs are still accepted, and wait. Those that run go on.\n",
        .examples = "  taskwell queue pause mail\n",
    },
    {
        .name = "resume",
        .arguments = "NAME",
        .purpose = "end a pause",
        .run = resume_queue,
        .takes_a_name = true,
        .details = "Workers get the queue's jobs again.\n",
        .examples = "  taskwell queue resume mail\n",
    },
    { 0 },
};
