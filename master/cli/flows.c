/* master/cli/flows.c - a picture of a task's flow, and the sequences that hold tasks back. */
#include <stdlib.h>

#include "base/memory.h"
#include "master/cli/ask.h"
#include "master/cli/commands.h"
#include "master/cli/show.h"

/* Deeper tasks are not indented further, so that a long chain fits a terminal. */
enum { MOST_LEVELS = 10 };

/* A task is drawn under the newest of those that it comes after. */
struct node {
    const struct json *task;
    const struct node *above;
};

struct picture {
    struct node *nodes; /* oldest first */
    size_t count;
    struct table table;
};

static void place(struct picture *picture, const struct json *task)
{
    struct node *node = &picture->nodes[picture->count++];

    node->task = task;
    for (const struct node *earlier = picture->nodes; earlier < node; earlier++) {
        char *id = json_text(json_member(earlier->task, "id"));

        if (id != NULL && json_member(json_member(task, "after"), id) != NULL)
            node->above = earlier;
        free(id);
    }
}

static void add_conditions(struct table *table, const struct json *task)
{
    struct buffer text = { 0 };

    JSON_EACH (condition, json_member(task, "after")) {
        buffer_add_string(&text, text.size > 0 ? ", " : "");
        json_decode(&text, condition->name);
        buffer_add_char(&text, ' ');
        show_add(&text, condition, AS_TEXT);
    }
    if (show_first(task, "/sequence") != NULL) {
        buffer_printf(&text, "%sits turn in ", text.size > 0 ? ", " : "");
        show_add(&text, json_member(task, "sequence"), AS_TEXT);
    }
    table_take(table, &text);
}

static void add_row(struct table *table, const struct json *task, const char *indent, const char *twig)
{
    const struct json *why = show_first(task, "/error_code", "/reason");
    struct buffer text = { 0 };

    buffer_printf(&text, "%s%s", indent, twig);
    show_add(&text, json_member(task, "id"), AS_TEXT);
    table_take(table, &text);
    show_add(&text, json_member(task, "state"), AS_TEXT);
    buffer_add_string(&text, why ? " (" : "");
    show_add(&text, why, AS_TEXT);
    buffer_add_string(&text, why ? ")" : "");
    table_take(table, &text);
    show_cell(table, task, "/kind");
    show_cell(table, task, "/target");
    add_conditions(table, task);
}

/* NULL if there is none from that node on. */
static const struct node *next_under(const struct picture *picture, const struct node *above,
                                     const struct node *from)
{
    for (; from < picture->nodes + picture->count; from++)
        if (from->above == above)
            return from;
    return NULL;
}

static void draw_under(struct picture *picture, const struct node *above, const char *indent, int level)
{
    for (const struct node *node = next_under(picture, above, picture->nodes), *next; node != NULL;
         node = next) {
        next = next_under(picture, above, node + 1);

        char *deeper = string_format("%s%s", indent,
                                     above == NULL || level >= MOST_LEVELS ? ""
                                     : next                                ? "│  "
                                                                           : "   ");
        add_row(&picture->table, node->task, indent, above == NULL ? "" : next ? "├─ " : "└─ ");
        draw_under(picture, node, deeper, level + 1);
        free(deeper);
    }
}

static void show_flow(const struct json *reply)
{
    const struct json *tasks = json_member(reply, "tasks");
    struct picture picture = { .nodes = memory_new(reply->extent, sizeof *picture.nodes),
                               .table = table_headed((const char *const[]){ "ID", "STATE", "KIND", "TO",
                                                                            "STARTS AFTER", NULL }) };

    JSON_EACH (task, tasks)
        place(&picture, task);
    draw_under(&picture, NULL, "", 0);
    table_print(&picture.table);
    if (!show_is_true(json_member(reply, "complete")))
        puts("... and more: the flow is too large to show whole");
    free(picture.nodes);
}

enum verdict cli_flow(struct remote *remote, const struct cli_options *options)
{
    struct errand errand = { 0 };

    errand_about(&errand, options->words[0], "/flow");
    return ask_and_show(remote, options, &errand, show_flow);
}

static void show_sequences(const struct json *reply)
{
    const struct json *sequences = json_member(reply, "sequences");

    if (json_first(sequences) == NULL) {
        puts("No sequence holds a task back.");
        return;
    }

    struct table table =
        table_headed((const char *const[]){ "NAME", "WAITING", "SINCE", "FIRST TASK", "ITS STATE", NULL });
    JSON_EACH (sequence, sequences) {
        show_cell(&table, sequence, "/name");
        show_cell(&table, sequence, "/blocked");
        show_cell_as(&table, json_member(sequence, "since"), AS_TIME);
        show_cell(&table, sequence, "/first");
        show_cell(&table, sequence, "/state");
    }
    table_print(&table);
}

enum verdict cli_sequences(struct remote *remote, const struct cli_options *options)
{
    return ask_for(remote, options, "/sequences", show_sequences);
}
