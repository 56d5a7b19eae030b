#include "master/cli/bulk_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/lists.h"
#include "master/cli/await.h"
#include "master/cli/hints.h"
#include "master/cli/show.h"

enum { IDS_IN_A_LINE = 5 };

struct reporter {
    struct remote *remote;
    const struct cli_options *options;
    const struct json *bulk;
    bool named;
    struct table table;
    struct errand gathered[REMOTE_AT_ONCE];
    struct words tenants; /* one for each that is gathered */
    enum verdict verdict;
};

typedef void entry_fn(struct reporter *reporter, const struct json *entry);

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
static void each_entry(struct reporter *reporter, const struct json *group, entry_fn *visit)
{
    char *key = json_text(json_member(group, "key"));
    struct buffer first = { 0 };

    do {
        struct errand errand = { 0 };

        errand_about_bulk(&errand, reporter->bulk, "/tasks");
        if (key != NULL)
            errand_add_query(&errand, "group", span_of(key));
        if (first.size > 0)
            errand_add_query(&errand, "first", buffer_span(&first));
        remote_run(reporter->remote, &errand);
        if (errand.reply == NULL)
            reporter->verdict = report_worse(reporter->verdict, report_problem(&errand.problem));
        JSON_EACH (entry, json_member(errand.reply, "tasks"))
            if (reporter->verdict != VERDICT_UNAVAILABLE)
                visit(reporter, entry);
        buffer_truncate(&first, 0);
        show_add(&first, json_member(errand.reply, "next"), AS_TEXT);
        errand_free(&errand);
    } while (first.size > 0 && reporter->verdict != VERDICT_UNAVAILABLE);
    buffer_free(&first);
    free(key);
}

static void add_id(struct buffer *out, const struct reporter *reporter, const struct json *entry)
{
    show_add(out, json_member(entry, "id"), AS_TEXT);
    if (options_are_for_all_tenants(reporter->options)) {
        buffer_add_string(out, " of ");
        show_add(out, json_member(entry, "tenant"), AS_TEXT);
    }
    if (show_first(entry, "/retried_as") != NULL) {
        buffer_add_string(out, " as ");
        show_add(out, json_member(entry, "retried_as"), AS_TEXT);
    }
}

static void name_refusal(struct reporter *reporter, const struct json *entry)
{
    struct buffer line = { 0 };

    add_id(&line, reporter, entry);
    buffer_add_string(&line, ": ");
    show_add(&line, json_member(entry, "text"), AS_TEXT);
    report("%s", line.bytes);
    buffer_free(&line);
}

static void show_refusal_as_json(const struct json *entry)
{
    char *id = json_text(json_member(entry, "id")), *text = json_text(json_member(entry, "text"));
    char *code = outcome_is(entry, "too_late") ? string_copy("not_unknown")
                                               : json_text(show_first(entry, "/code", "/outcome"));
    struct problem problem;

    problem_set(&problem, span_is(span_of(code), "not_found") ? 404 : 409, code, "%s", text ? text : "");
    show_json_refusal(0, id, &problem);
    free(code);
    free(text);
    free(id);
}

/* Reads and prints the tasks that show_entry_as_json() has gathered. */
static void show_gathered(struct reporter *reporter)
{
    remote_run_all(reporter->remote, reporter->gathered, reporter->tenants.count);
    for (struct errand *errand = reporter->gathered; errand < reporter->gathered + reporter->tenants.count;
         errand++) {
        if (errand->reply != NULL)
            show_json(errand->reply->raw);
        else if (reporter->verdict != VERDICT_UNAVAILABLE)
            reporter->verdict = report_worse(reporter->verdict, report_problem(&errand->problem));
        errand_free(errand);
    }
    words_free(&reporter->tenants);
}

static void gather(struct reporter *reporter, const struct json *id, const struct json *tenant)
{
    struct errand *errand = &reporter->gathered[reporter->tenants.count];
    char *id_text = json_text(id), *tenant_text = json_text(tenant);

    words_add(&reporter->tenants, span_of(tenant_text ? tenant_text : ""));
    errand->tenant = reporter->tenants.items[reporter->tenants.count - 1];
    errand_about(errand, id_text ? id_text : "", "");
    if (reporter->tenants.count == REMOTE_AT_ONCE)
        show_gathered(reporter);
    free(tenant_text);
    free(id_text);
}

/* The task as the API gives it, or for a retry the new one; else the refusal. */
static void show_entry_as_json(struct reporter *reporter, const struct json *entry)
{
    if (is_refusal(reporter->bulk, entry) && (reporter->named || !outcome_is(entry, "too_late"))) {
        show_gathered(reporter);
        show_refusal_as_json(entry);
    } else if ((!outcome_is(entry, "skipped") || reporter->named) &&
               (!outcome_is(entry, "pending") || reporter->options->value[FLAG_DRY_RUN])) {
        gather(reporter, show_first(entry, "/retried_as", "/id"), json_member(entry, "tenant"));
    }
}

static void add_sample(struct buffer *out, const struct reporter *reporter, const struct json *group)
{
    int64_t count = show_number(json_member(group, "count")), named = 0;

    JSON_EACH (entry, json_member(group, "sample")) {
        if (named == IDS_IN_A_LINE)
            break;
        buffer_add_string(out, named++ == 0 ? "" : ", ");
        add_id(out, reporter, entry);
    }
    if (named < count)
        buffer_printf(out, " and %" PRId64 " more", count - named);
}

/* Such as "40 had succeeded", with the first of them on the next line. */
static void show_group(const struct reporter *reporter, const struct json *group)
{
    struct buffer what = { 0 }, which = { 0 };

    buffer_printf(&what, "%" PRId64 " ", show_number(json_member(group, "count")));
    show_add(&what, json_member(group, "text"), AS_TEXT);
    add_sample(&which, reporter, group);
    if (!reporter->options->value[FLAG_JSON]) {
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
                         bool named)
{
    struct reporter reporter = { remote, options, bulk, .named = named };

    JSON_EACH (group, json_member(bulk, "groups")) {
        show_group(&reporter, group);
        if (is_refusal(bulk, group))
            reporter.verdict = report_worse(reporter.verdict, VERDICT_REFUSED);
        if (options->value[FLAG_WAIT] && !options->value[FLAG_DRY_RUN] &&
            (outcome_is(group, "done") || (named && outcome_is(group, "skipped"))))
            reporter.verdict = report_worse(reporter.verdict, await_verdict(group));
        if (is_failure(group) && named)
            each_entry(&reporter, group, name_refusal);
    }
    if (options->value[FLAG_JSON])
        each_entry(&reporter, NULL, show_entry_as_json);
    show_gathered(&reporter);
    give_hints(bulk);
    return reporter.verdict;
}

static void add_entry_row(struct reporter *reporter, const struct json *entry)
{
    struct buffer id = { 0 };

    if (reporter->options->value[FLAG_JSON]) {
        show_json(entry->raw);
        return;
    }
    add_id(&id, reporter, entry);
    table_take(&reporter->table, &id);
    show_cell(&reporter->table, entry, "/text");
}

enum verdict bulk_report_all(struct remote *remote, const struct cli_options *options,
                             const struct json *bulk)
{
    struct reporter reporter = { remote, options, bulk, .table = { .columns = 2 } };

    each_entry(&reporter, NULL, add_entry_row);
    table_print(&reporter.table);
    return reporter.verdict;
}
