/* api/tick_rules.c - the requests under /schedules. */
#include <stdlib.h>

#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/times.h"
#include "run/tick_rules.h"
#include "task/permit.h"

struct inquiry {
    struct exchange *exchange;
    bool lists;
    struct buffer schedules, cursor;
};

static void write_timing(struct buffer *out, const struct tick_rule_view *view)
{
    json_put_text(out, "cron", view->line);
    json_put_text(out, "time_zone", view->time_zone);
    if (view->line == NULL) {
        json_add_name(out, "every");
        buffer_add_char(out, '"');
        duration_write(out, view->every);
        buffer_add_char(out, '"');
    }
}

static void write_ticks(struct buffer *out, const struct tick_rule_view *view)
{
    json_add_name(out, "next");
    buffer_add_char(out, '[');
    for (size_t i = 0; i < view->next_count; i++) {
        buffer_add_string(out, i > 0 ? ",\"" : "\"");
        moment_write(out, view->next[i]);
        buffer_add_char(out, '"');
    }
    buffer_add_char(out, ']');
    if (view->last_id != NULL) {
        json_add_name(out, "last");
        buffer_add_char(out, '{');
        json_put_moment(out, "tick", view->last_tick);
        json_put_text(out, "id", view->last_id);
        json_put_text(out, "state", view->last_state);
        buffer_add_char(out, '}');
    }
    json_put_moment(out, "last_skipped", view->last_skipped);
}

static void on_found(void *arg, const struct tick_rule_view *view)
{
    struct inquiry *inquiry = arg;
    struct buffer *out = &inquiry->schedules;

    buffer_add_string(out, out->size > 0 ? ",{" : "{");
    json_put_text(out, "name", view->name);
    write_timing(out, view);
    json_add_name(out, "task");
    buffer_add_string(out, view->task);
    json_put_bool(out, "paused", view->paused);
    json_put_text(out, "overlap", view->skips_overlap ? "skip" : "allow");
    write_ticks(out, view);
    json_put_moment(out, "created_at", view->created_at);
    json_put_moment(out, "updated_at", view->updated_at);
    buffer_add_char(out, '}');
    buffer_truncate(&inquiry->cursor, 0);
    cursor_write(&inquiry->cursor, view->created_at, view->name);
}

static void on_answered(void *arg, const struct tick_rule_answer *answer)
{
    struct inquiry *inquiry = arg;
    struct buffer *out = exchange_body(inquiry->exchange);

    if (answer->problem != NULL) {
        exchange_refuse(inquiry->exchange, answer->problem);
    } else {
        buffer_add_string(out, inquiry->lists ? "{\"schedules\":[" : "");
        buffer_add_span(out, buffer_span(&inquiry->schedules));
        if (answer->more)
            buffer_printf(out, "],\"next\":\"%s\"}", inquiry->cursor.bytes);
        else if (inquiry->lists)
            buffer_add_string(out, "],\"next\":null}");
        exchange_reply_json(inquiry->exchange, answer->created ? 201 : 200);
    }
    buffer_free(&inquiry->schedules);
    buffer_free(&inquiry->cursor);
    free(inquiry);
}

static void ask(struct exchange *exchange, const struct arguments *arguments, enum tick_rule_verb verb,
                const struct tick_rule *rule)
{
    const struct query *query = &arguments->query;
    struct problem problem;

    if (verb != RULE_LIST && !tick_rule_check_name(arguments->segment, &problem)) {
        problem.status = 404;
        problem.code = "not_found";
        exchange_refuse(exchange, &problem);
        return;
    }

    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);
    *inquiry = (struct inquiry){ .exchange = exchange, .lists = verb == RULE_LIST };
    struct tick_rule_request request = { .verb = verb,
                                         .tenant = exchange->tenant,
                                         .name =
                                             inquiry->lists ? query->filter.before_id : arguments->segment.at,
                                         .rule = rule,
                                         .from = query->has_from ? query->from : FOREVER,
                                         .limit = query->filter.limit,
                                         .found = on_found,
                                         .arg = inquiry };
    run_tick_rule_request(exchange->api->intake, &request, on_answered);
}

static bool permit_ticks(const struct exchange *exchange, const char *name, const struct tick_rule *rule,
                         struct problem *problem)
{
    char *source = tick_rule_sample(rule, name);
    struct task *task = task_new(exchange->tenant, span_of(source), DRAFT_STORED, NULL, problem, NULL);
    bool permitted = task != NULL && permit_task(&exchange->api->setup.settings->catalog, task, problem);

    task_free(task);
    free(source);
    return permitted;
}

void handle_put_schedule(struct exchange *exchange, const struct arguments *arguments)
{
    struct span name = arguments->segment;
    struct tick_rule rule = { 0 };
    struct problem problem;

    if (tick_rule_check_name(name, &problem) && tick_rule_parse(&rule, exchange->request->body, &problem) &&
        permit_ticks(exchange, name.at, &rule, &problem))
        ask(exchange, arguments, RULE_PUT, &rule);
    else
        exchange_refuse(exchange, &problem);
    tick_rule_free(&rule);
}

void handle_read_schedule(struct exchange *exchange, const struct arguments *arguments)
{
    ask(exchange, arguments, RULE_READ, NULL);
}

void handle_list_schedules(struct exchange *exchange, const struct arguments *arguments)
{
    ask(exchange, arguments, RULE_LIST, NULL);
}

void handle_delete_schedule(struct exchange *exchange, const struct arguments *arguments)
{
    ask(exchange, arguments, RULE_DELETE, NULL);
}

void handle_pause_schedule(struct exchange *exchange, const struct arguments *arguments)
{
    ask(exchange, arguments, RULE_PAUSE, NULL);
}

void handle_resume_schedule(struct exchange *exchange, const struct arguments *arguments)
{
    ask(exchange, arguments, RULE_RESUME, NULL);
}
