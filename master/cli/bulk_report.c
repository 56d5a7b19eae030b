#include "master/cli/bulk_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "master/cli/await.h"
#include "master/cli/hints.h"
#include "master/cli/show.h"

enum { IDS_IN_A_LINE = 5 };

struct account {
    struct remote *remote;
    const struct cli_options *options;
    const struct json *bulk;
    struct table table;
    enum verdict verdict;
};

typedef void entry_fn(struct account *account, const struct json *entry);

void errand_about_bulk(struct errand *errand, const struct json *bulk, const char *suffix)
{
    char *id = json_text(json_member(bulk, "id"));

    errand_about_one_of(errand, "bulk", id ? id : "", suffix);
    free(id);
}

/* Of a group, or of one task's entry. */
static bool outcome_is(const struct json *part, const char *outcome)
{
    return json_is_text(json_member(part, "outcome"), outcome);
}

static bool is_failure(const struct json *part)
{
    return outcome_is(part, "refused") || outcome_is(part, "unsure") || outcome_is(part, "too_late");
}

/* The daemon refuses no cancel for coming late: it says how the task has ended. */
static bool is_refusal(const struct json *bulk, const struct json *group)
{
    return is_failure(group) &&
           !(outcome_is(group, "too_late") && json_is_text(json_member(bulk, "action"), "cancel"));
}

/* `group` is NULL for all the tasks. */
static void each_entry(struct account *account, const struct json *group, entry_fn *visit)
{
    char *key = json_text(json_member(group, "key"));
    struct buffer first = { 0 };

    do {
        struct errand errand = { 0 };

        errand_about_bulk(&errand, account->bulk, "/tasks");
        if (key != NULL)
            errand_add_query(&errand, "group", span_of(key));
        if (first.size > 0)
            errand_add_query(&errand, "first", buffer_span(&first));
        remote_run(account->remote, &errand, 1);
        if (errand.reply == NULL)
            account->verdict = report_worse(account->verdict, report_problem(&errand.problem));
        JSON_EACH (entry, json_member(errand.reply, "tasks"))
            if (account->verdict != VERDICT_UNAVAILABLE)
                visit(account, entry);
        buffer_truncate(&first, 0);
        show_add(&first, json_member(errand.reply, "next"), AS_TEXT);
        errand_free(&errand);
    } while (first.size > 0 && account->verdict != VERDICT_UNAVAILABLE);
    buffer_free(&first);
    free(key);
}

static void add_id(struct buffer *out, const struct account *account, const struct json *entry)
{
    show_add(out, json_member(entry, "id"), AS_TEXT);
    if (options_are_for_all_tenants(account->options)) {
        buffer_add_string(out, " of ");
        show_add(out, json_member(entry, "tenant"), AS_TEXT);
    }
    if (show_first(entry, "/retried_as") != NULL) {
        buffer_add_string(out, " as ");
        show_add(out, json_member(entry, "retried_as"), AS_TEXT);
    }
}

static void name_refusal(struct account *account, const struct json *entry)
{
    struct buffer line = { 0 };

    add_id(&line, account, entry);
    buffer_add_string(&line, ": ");
    show_add(&line, json_member(entry, "text"), AS_TEXT);
    report("%s", line.bytes);
    buffer_free(&line);
}

/* The task as the API gives it, or for a retry the new one; else the refusal. */
static void show_entry_as_json(struct account *account, const struct json *entry)
{
    char *id = json_text(outcome_is(entry, "done") ? show_first(entry, "/retried_as", "/id")
                                                   : json_member(entry, "id"));
    char *tenant = json_text(json_member(entry, "tenant")),
         *code = json_text(show_first(entry, "/code", "/outcome")),
         *text = json_text(json_member(entry, "text"));
    struct errand errand = { .tenant = tenant };

    if (outcome_is(entry, "refused") || outcome_is(entry, "unsure")) {
        problem_set(&errand.problem, span_is(span_of(code), "not_found") ? 404 : 409, code, "%s",
                    text ? text : "");
        show_json_refusal(0, id, &errand.problem);
    } else if (id != NULL && !outcome_is(entry, "skipped") &&
               (!outcome_is(entry, "pending") || account->options->value[FLAG_DRY_RUN])) {
        errand_about(&errand, id, "");
        remote_run(account->remote, &errand, 1);
        if (errand.reply != NULL)
            show_json(errand.reply->raw);
        else
            account->verdict = report_worse(account->verdict, report_problem(&errand.problem));
    }
    errand_free(&errand);
    free(text);
    free(code);
    free(tenant);
    free(id);
}

static void add_sample(struct buffer *out, const struct account *account, const struct json *group)
{
    int64_t count = show_number(json_member(group, "count")), named = 0;

    JSON_EACH (entry, json_member(group, "sample")) {
        if (named == IDS_IN_A_LINE)
            break;
        buffer_add_string(out, named++ == 0 ? "" : ", ");
        add_id(out, account, entry);
    }
    if (named < count)
        buffer_printf(out, " and %" PRId64 " more", count - named);
}

/* Such as "40 had succeeded", with the first of them on the next line. */
static void show_group(const struct account *account, const struct json *group)
{
    struct buffer what = { 0 }, which = { 0 };

    buffer_printf(&what, "%" PRId64 " ", show_number(json_member(group, "count")));
    show_add(&what, json_member(group, "text"), AS_TEXT);
    add_sample(&which, account, group);
    if (!account->options->value[FLAG_JSON]) {
        show_line("%s", what.bytes);
        show_line("    %s", buffer_span(&which).at);
    } else if (outcome_is(group, "skipped") || is_failure(group)) {
        report("%s", what.bytes);
    }
    buffer_free(&which);
    buffer_free(&what);
}

static void give_hints(const struct json *bulk)
{
    static const char *const codes[] = { "unsafe", "stale", NULL };
    char *verb = json_text(json_member(bulk, "action"));

    for (const char *const *code = codes; verb != NULL && *code != NULL; code++) {
        bool met = false;

        JSON_EACH (group, json_member(bulk, "groups"))
            met |= json_is_text(json_member(group, "code"), *code);
        if (met)
            report_hint(hint_for_refusal(verb, show_is_true(json_member(bulk, "force")), *code));
    }
    free(verb);
}

enum verdict bulk_report(struct remote *remote, const struct cli_options *options, const struct json *bulk,
                         bool each_refusal)
{
    struct account account = { remote, options, .bulk = bulk };

    JSON_EACH (group, json_member(bulk, "groups")) {
        show_group(&account, group);
        if (is_refusal(bulk, group))
            account.verdict = report_worse(account.verdict, VERDICT_REFUSED);
        if (outcome_is(group, "done") && options->value[FLAG_WAIT])
            account.verdict = report_worse(account.verdict, await_verdict(group));
        if (is_failure(group) && each_refusal)
            each_entry(&account, group, name_refusal);
    }
    if (options->value[FLAG_JSON])
        each_entry(&account, NULL, show_entry_as_json);
    give_hints(bulk);
    return account.verdict;
}

static void add_entry_row(struct account *account, const struct json *entry)
{
    struct buffer id = { 0 };

    if (account->options->value[FLAG_JSON]) {
        show_json(entry->raw);
        return;
    }
    add_id(&id, account, entry);
    table_take(&account->table, &id);
    show_cell(&account->table, entry, "/text");
}

enum verdict bulk_report_all(struct remote *remote, const struct cli_options *options,
                             const struct json *bulk)
{
    struct account account = { remote, options, bulk, .table = { .columns = 2 } };

    each_entry(&account, NULL, add_entry_row);
    table_print(&account.table);
    return account.verdict;
}
