#include "store/tick_rules.h"

#include <stdlib.h>

#include "store/row.h"

#define CALL(function) "SELECT status, (shown).* FROM taskwell." function

static void read_view(struct row *row, struct tick_rule_view *view)
{
    view->name = row_text(row);
    view->line = row_text(row);
    view->time_zone = row_text(row);
    view->every = row_number(row);
    view->task = row_text(row);
    view->paused = row_bool(row);
    view->skips_overlap = row_bool(row);

    char *rest = NULL;
    for (const char *ticks = row_text(row); *ticks != '\0' && view->next_count < TICKS_SHOWN; ticks = rest)
        view->next[view->next_count++] = strtoll(ticks, &rest, 10);
    view->last_tick = row_moment(row);
    view->last_id = row_text(row);
    view->last_state = row_text(row);
    view->last_skipped = row_moment(row);
    view->created_at = row_moment(row);
    view->updated_at = row_moment(row);
}

static void decode(struct transaction *transaction)
{
    struct tick_rule_call *call = (struct tick_rule_call *)transaction;

    ROW_EACH (row, transaction->query.statements[0].result) {
        struct tick_rule_view view = { 0 };

        call->status = (int)row_number(&row);
        call->more = row_is_null(&row);
        if (!call->more) {
            read_view(&row, &view);
            call->request.found(call->request.arg, &view);
        }
    }
}

static void add_timing(struct statement *statement, const struct tick_rule *rule)
{
    statement_begin_array(statement, ELEMENT_ROW);
    statement_begin_row(statement);
    statement_duration(statement, rule->line != NULL ? FOREVER : rule->every);
    statement_text(statement, rule->time_zone);
    statement_bigint(statement, (int64_t)rule->cron.minutes);
    statement_bigint(statement, (int64_t)rule->cron.hours);
    statement_bigint(statement, (int64_t)rule->cron.days);
    statement_bigint(statement, (int64_t)rule->cron.months);
    statement_bigint(statement, (int64_t)rule->cron.weekdays);
    statement_bool(statement, rule->cron.either_day);
    statement_end_array(statement);
}

static void add_rule(struct statement *statement, const struct tick_rule *rule)
{
    statement_text(statement, rule->line);
    statement_span(statement, rule->task);
    statement_bool(statement, rule->paused);
    statement_bool(statement, rule->skips_overlap);
    statement_integer(statement, TICK_RULES_MAX);
    add_timing(statement, rule);
    statement_begin_array(statement, ELEMENT_TEXT);
    for (size_t i = 0; i < rule->pieces.count; i++)
        statement_text(statement, rule->pieces.items[i]);
}

void store_ask_tick_rules(struct store *store, struct link *link, struct tick_rule_call *call)
{
    static const char *const calls[] = {
        [RULE_READ] = CALL("read_schedule($1, $2, $3)"),
        [RULE_LIST] = CALL("list_schedules($1, $2, $3, $4)"),
        [RULE_PUT] = CALL("put_schedule($1, $2, $3, $4, $5, $6, $7, $8, $9)"),
        [RULE_PAUSE] = CALL("pause_schedule($1, $2, true)"),
        [RULE_RESUME] = CALL("pause_schedule($1, $2, false)"),
        [RULE_DELETE] = CALL("delete_schedule($1, $2)"),
    };
    const struct tick_rule_request *request = &call->request;
    struct query *query = transaction_begin(&call->transaction, store, decode);
    struct statement *statement = query_add(query, calls[request->verb]);

    statement_text(statement, request->tenant);
    statement_text(statement, request->name);
    if (request->verb == RULE_READ || request->verb == RULE_LIST)
        statement_duration(statement, request->from);
    if (request->verb == RULE_LIST)
        statement_integer(statement, request->limit);
    if (request->verb == RULE_PUT)
        add_rule(statement, request->rule);
    link_send(link, query);
}
