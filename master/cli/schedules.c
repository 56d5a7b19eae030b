/* master/cli/schedules.c - the actions of `taskwell schedule`. */
#include "master/cli/ask.h"
#include "master/cli/commands.h"
#include "master/cli/fields.h"
#include "master/cli/show.h"
#include "master/cli/submit.h"

#define SCHEDULE_FLAGS FLAGS_BETWEEN(CRON, PAUSED)

static void show_schedule(const struct json *schedule)
{
    static const struct fact facts[] = {
        { "name", "/name", AS_TEXT },
        { "cron", "/cron", AS_TEXT },
        { "time zone", "/time_zone", AS_TEXT },
        { "every", "/every", AS_TEXT },
        { "task", "/task", AS_TEXT },
        { "paused", "/paused", AS_YES_NO },
        { "overlap", "/overlap", AS_TEXT },
        { "last tick", "/last/tick", AS_MOMENT },
        { "its task", "/last/id", AS_TEXT },
        { "its state", "/last/state", AS_TEXT },
        { "skipped", "/last_skipped", AS_MOMENT },
        { 0 },
    };
    const struct json *ticks = json_member(schedule, "next");
    struct table table = { .columns = 2 };

    show_facts(&table, schedule, facts);
    JSON_EACH (tick, ticks) {
        table_add(&table, tick != json_first(ticks)                       ? ""
                          : show_is_true(json_member(schedule, "paused")) ? "if resumed"
                                                                          : "next");
        show_cell_as(&table, tick, AS_MOMENT);
    }
    table_print(&table);
}

static void add_schedule_row(struct table *table, const struct json *schedule)
{
    show_cell(table, schedule, "/name");
    show_cell(table, schedule, "/cron", "/every");
    show_cell(table, schedule, "/time_zone");
    if (show_is_true(json_member(schedule, "paused")))
        table_add(table, "paused");
    else
        show_cell_as(table, json_pointer(schedule, "/next/0"), AS_TIME);
    show_cell_as(table, json_pointer(schedule, "/last/tick"), AS_TIME);
    show_cell(table, schedule, "/last/state");
}

static enum verdict list_schedules(struct remote *remote, const struct cli_options *options)
{
    return ask_for_list(remote, options,
                        (struct list_view){ "schedules", "There is no schedule.",
                                            table_headed((const char *const[]){
                                                "NAME", "WHEN", "ZONE", "NEXT", "LAST", "ITS STATE", NULL }),
                                            add_schedule_row });
}

static enum verdict get_schedule(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };

    errand_about_one_of(&errand, "schedules", options->words[0], "");
    if (options->value[FLAG_FROM] != NULL)
        errand_add_query(&errand, "from", span_of(options->value[FLAG_FROM]));
    return ask_and_show(remote, options, &errand, show_schedule);
}

static bool write_schedule(struct buffer *out, const struct cli_options *options, struct problem *problem)
{
    buffer_add_string(out, "{\"task\":{");
    if (!submit_put_fields(out, options, options->word_count > 1 ? options->words[1] : NULL, problem))
        return false;
    buffer_add_char(out, '}');
    if (!fields_put(out, options, FLAGS(SCHEDULE_FLAGS), problem))
        return false;
    buffer_add_char(out, '}');
    return true;
}

static enum verdict put_schedule(struct remote *remote, const struct cli_options *options)
{
    struct buffer body = { 0 };
    struct problem problem;
    enum verdict verdict;

    if (options->word_count < 1 || options->word_count > 2)
        return report_usage("Put quotes around a cron line, and around a text that has spaces.",
                            "schedule put takes a name, and at most one text");
    if (write_schedule(&body, options, &problem)) {
        struct errand errand = { .method = "PUT", .body = buffer_span(&body) };

        errand_about_one_of(&errand, "schedules", options->words[0], "");
        verdict = ask_and_show(remote, options, &errand, show_schedule);
    } else {
        verdict = report_problem(&problem);
    }
    buffer_free(&body);
    return verdict;
}

static enum verdict pause_schedule(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "schedules", "/pause", show_schedule);
}

static enum verdict resume_schedule(struct remote *remote, const struct cli_options *options)
{
    return ask_to(remote, options, "schedules", "/resume", show_schedule);
}

static void show_deleted(const struct json *schedule)
{
    show_sentence("The schedule \"", json_member(schedule, "name"),
                  "\" is deleted. The tasks that it made stay.");
}

static enum verdict delete_schedule(struct remote *remote, const struct cli_options *options)
{
    return ask_to_delete(remote, options, "schedules", show_deleted);
}

const struct client_command schedule_actions[] = {
    {
        .name = "list",
        .arguments = "",
        .purpose = "list the schedules, with their next and last ticks",
        .run = list_schedules,
        .flags = FLAGS(FLAG(LIMIT), FLAG(ALL)),
        .details = "Lists the first 50 by name. Times are local, whatever a schedule's zone.\n",
        .examples = "  taskwell schedules\n",
    },
    {
        .name = "put",
        .arguments = "NAME [TEXT]",
        .purpose = "make a schedule, or replace it",
        .run = put_schedule,
        .flags = FLAGS(FLAGS_BETWEEN(KIND, LABEL), SCHEDULE_FLAGS),
        .details =
            "Each tick makes the task that the flags describe. It replaces all of an earlier schedule\n"
            "of that name, a pause too, and neither skips nor repeats a tick.\n",
        .examples =
            "  taskwell schedule put nightly --cron '30 2 * * *' --time-zone Europe/Berlin --command backup\n"
            "  taskwell schedule put sync --every 5m --overlap skip --queue imports\n",
    },
    {
        .name = "get",
        .arguments = "NAME",
        .purpose = "show a schedule and its next five ticks",
        .run = get_schedule,
        .flags = FLAGS(FLAG(FROM)),
        .takes_a_name = true,
        .details = "--from shows how it will pass a clock change.\n",
        .examples = "  taskwell schedule get nightly --from 2027-03-27T00:00:00Z\n",
    },
    {
        .name = "pause",
        .arguments = "NAME",
        .purpose = "make no tasks for now",
        .run = pause_schedule,
        .takes_a_name = true,
        .details = "The tasks that it has made go on.\n",
        .examples = "  taskwell schedule pause nightly\n",
    },
    {
        .name = "resume",
        .arguments = "NAME",
        .purpose = "end a pause",
        .run = resume_schedule,
        .takes_a_name = true,
        .details = "It makes tasks again.\n",
        .examples = "  taskwell schedule resume nightly\n",
    },
    {
        .name = "delete",
        .arguments = "NAME",
        .purpose = "delete a schedule",
        .run = delete_schedule,
        .takes_a_name = true,
        .details = "The tasks that it has made stay.\n",
        .examples = "  taskwell schedule delete nightly\n",
    },
    { 0 },
};
