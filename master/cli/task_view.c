#include "master/cli/task_view.h"

#include <inttypes.h>

#include "base/memory.h"
#include "master/cli/show.h"

/* With what qualifies it, as in "Unknown (needs a person)". */
static void add_state(struct buffer *out, const struct json *task)
{
    const struct json *state = json_member(task, "state");

    show_add(out, state, AS_TEXT);
    if (json_is_text(json_member(task, "reason"), "blocked"))
        buffer_add_string(out, " (blocked)");
    else if (json_is_text(state, "Unknown") && json_member(task, "next_run_at") == NULL)
        buffer_add_string(out, " (needs a person)");
    if (show_is_true(json_member(task, "cancel_requested")) && json_member(task, "finished_at") == NULL)
        buffer_add_string(out, " (cancel requested)");
}

static void add_state_cell(struct table *table, const struct json *task)
{
    struct buffer text = { 0 };

    add_state(&text, task);
    table_take(table, &text);
}

static void add_detail_cell(struct table *table, const struct json *task)
{
    const struct json *awaited = json_member(task, "waiting_for");
    struct buffer text = { 0 };

    if (json_first(awaited) != NULL) {
        buffer_add_string(&text, "waits for ");
        show_add(&text, json_first(awaited), AS_REMARK);
        buffer_add_string(&text, awaited->extent > 2 ? " and more" : "");
    } else if (json_member(task, "retried_as") != NULL) {
        buffer_add_string(&text, "retried as ");
        show_add(&text, json_member(task, "retried_as"), AS_REMARK);
    } else {
        show_add(&text,
                 show_first(task, "/result", "/error/message", "/delivery/reason", "/reason", "/progress",
                            "/type", "/text"),
                 AS_REMARK);
    }
    table_take(table, &text);
}

static void add_task_row(struct table *table, const struct json *task)
{
    show_cell(table, task, "/id");
    add_state_cell(table, task);
    if (json_member(task, "kind") != NULL)
        show_cell(table, task, "/kind");
    else
        table_add(table, "echo");
    show_cell(table, task, "/to", "/command", "/queue", "/endpoint", "/account");
    show_cell_as(table, json_member(task, "created_at"), AS_TIME);
    add_detail_cell(table, task);
}

static void add_row_with_tenant(struct table *table, const struct json *task)
{
    show_cell(table, task, "/tenant");
    add_task_row(table, task);
}

struct list_view view_of_tasks(const struct cli_options *options)
{
    static const char *const headings[] = {
        "TENANT", "ID", "STATE", "KIND", "TO", "CREATED", "DETAIL", NULL
    };
    bool of_all = options_are_for_all_tenants(options);

    return (struct list_view){ "tasks", "No task matches.", table_headed(headings + !of_all),
                               of_all ? add_row_with_tenant : add_task_row };
}

static void add_delivery_row(struct table *table, const struct json *task)
{
    const struct json *latest = NULL;

    JSON_EACH (attempt, json_pointer(task, "/delivery/attempts"))
        latest = attempt;
    show_cell(table, task, "/id");
    add_state_cell(table, task);
    show_cell(table, task, "/type");
    show_cell_as(table, json_member(task, "created_at"), AS_TIME);
    show_cell(table, latest, "/number");
    show_cell(table, latest, "/status");
    show_cell_as(table,
                 json_member(latest, "response") ? json_member(latest, "response")
                 : latest                        ? json_member(latest, "reason")
                                                 : show_first(task, "/error/message", "/delivery/reason"),
                 AS_REMARK);
}

struct list_view view_of_deliveries(void)
{
    return (struct list_view){ "tasks", "No delivery matches.",
                               table_headed((const char *const[]){ "ID", "STATE", "TYPE", "CREATED", "TRIES",
                                                                   "STATUS", "REPLY", NULL }),
                               add_delivery_row };
}

static void add_attempt_row(struct table *table, const struct json *attempt)
{
    static const struct fact remarks[] = {
        { "", "/reason", AS_REASON },           { "signal ", "/signal", AS_TEXT },
        { "worker ", "/worker", AS_TEXT },      { "by tenant ", "/actor", AS_TEXT },
        { "force: ", "/force", AS_TEXT },       { "note: ", "/note", AS_TEXT },
        { "location: ", "/location", AS_TEXT }, { "response: ", "/response", AS_TEXT },
        { "message: ", "/message", AS_TEXT },
    };
    const struct json *sent = json_member(attempt, "sent"), *duration = json_member(attempt, "duration_ms");
    struct buffer text = { 0 };

    show_cell(table, attempt, "/number");
    show_cell_as(table, json_member(attempt, "started_at"), AS_MOMENT);
    show_cell(table, attempt, "/action");
    show_add(&text, duration, AS_TEXT);
    buffer_add_string(&text, duration ? " ms" : "");
    table_take(table, &text);
    show_cell_as(table, sent, sent ? AS_YES_NO : AS_TEXT);
    show_cell(table, attempt, "/status");
    if (json_is_text(json_member(attempt, "action"), "control"))
        buffer_add_string(&text, "asked for a known order, to test the look-up");
    if (json_is_text(json_member(attempt, "action"), "callback"))
        buffer_add_string(&text, json_member(attempt, "reason") ? "the supplier called"
                                                                : "the supplier confirmed it");
    for (size_t i = 0; i < COUNT_OF(remarks); i++) {
        const struct json *remark = json_pointer(attempt, remarks[i].pointer);

        if (remark == NULL)
            continue;
        if (text.size > 0)
            buffer_add_string(&text, text.bytes[text.size - 1] == '.' ? " " : ", ");
        buffer_add_string(&text, remarks[i].title);
        show_add(&text, remark, remarks[i].form);
    }
    table_take(table, &text);
}

static void add_gap_row(struct table *table, int64_t missing)
{
    struct buffer text = { 0 };

    table_add(table, "...");
    for (size_t column = 2; column < table->columns; column++)
        table_add(table, "");
    buffer_printf(&text, "%" PRId64 " attempt%s not kept", missing, missing == 1 ? " is" : "s are");
    table_take(table, &text);
}

static void show_attempts(const struct json *attempts)
{
    int64_t next = 1;

    if (json_first(attempts) == NULL)
        return;
    struct table table = table_headed(
        (const char *const[]){ "#", "STARTED", "ACTION", "TOOK", "SENT", "STATUS", "DETAIL", NULL });
    JSON_EACH (attempt, attempts) {
        int64_t number = show_number(json_member(attempt, "number"));

        if (number > next)
            add_gap_row(&table, number - next);
        add_attempt_row(&table, attempt);
        next = number + 1;
    }
    putchar('\n');
    table_print(&table);
}

static const struct fact facts[] = {
    { "waits for", "/waiting_for", AS_LIST },
    { "kind", "/kind", AS_TEXT },
    { "text", "/text", AS_TEXT },
    { "to", "/to", AS_TEXT },
    { "order id", "/order_id", AS_TEXT },
    { "params", "/params", AS_TEXT },
    { "command", "/command", AS_TEXT },
    { "queue", "/queue", AS_TEXT },
    { "endpoint", "/endpoint", AS_TEXT },
    { "event", "/event", AS_TEXT },
    { "type", "/type", AS_TEXT },
    { "account", "/account", AS_TEXT },
    { "payload", "/payload", AS_TEXT },
    { "for", "/for", AS_TEXT },
    { "after", "/after", AS_TEXT },
    { "fill", "/fill", AS_TEXT },
    { "sequence", "/sequence", AS_TEXT },
    { "deadline", "/deadline", AS_MOMENT },
    { "idempotent", "/idempotent", AS_YES_NO },
    { "retries", "/retry_schedule", AS_LIST },
    { "priority", "/priority", AS_TEXT },
    { "notify", "/notify", AS_TEXT },
    { "labels", "/labels", AS_TEXT },
    { "worker", "/worker", AS_TEXT },
    { "progress", "/progress", AS_TEXT },
    { "lease ends", "/lease_ends_at", AS_MOMENT },
    { "result", "/result", AS_TEXT },
    { "error", "/error/code", AS_TEXT },
    { "message", "/error/message", AS_TEXT },
    { "outcome", "/delivery/outcome", AS_TEXT },
    { "reason", "/reason", AS_REASON },
    { "reason", "/delivery/reason", AS_REASON },
    { "cause", "/delivery/cause", AS_REASON },
    { "contradicted", "/delivery/contradicted", AS_TEXT },
    { "reference", "/delivery/reference", AS_TEXT },
    { "key", "/delivery/key", AS_TEXT },
    { "retry of", "/retry_of", AS_TEXT },
    { "retried as", "/retried_as", AS_TEXT },
    { "request id", "/request_id", AS_TEXT },
    { "traceparent", "/traceparent", AS_TEXT },
    { "created", "/created_at", AS_MOMENT },
    { "next run", "/next_run_at", AS_MOMENT },
    { "finished", "/finished_at", AS_MOMENT },
    { 0 },
};

void view_task(const struct json *task)
{
    struct table table = { .columns = 2 };

    table_add(&table, "id");
    show_cell(&table, task, "/id");
    table_add(&table, "state");
    add_state_cell(&table, task);
    show_facts(&table, task, facts);
    table_print(&table);
    show_attempts(show_first(task, "/delivery/attempts", "/attempts"));
}
