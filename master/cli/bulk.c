#include "master/cli/bulk.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "master/cli/bulk_report.h"
#include "master/cli/pages.h"
#include "master/cli/show.h"
#include "task/bulk.h"

#define SHORTEST_PAUSE (20 * MILLISECOND)

/* A report reads every task, and holds the action up meanwhile. */
#define PAUSE_FOR_TASK (MILLISECOND / 50)

/* Tasks may stay under way for ever, as with a paused supplier. We report once none has ended for so long. */
#define STANDSTILL (2 * SECOND)

/* What the daemon has planned, in the order in which it is to be carried out. */
struct plans {
    struct errand *items;
    size_t count;
};

static volatile sig_atomic_t ending_signal;

static void on_signal(int number)
{
    ending_signal = number;
}

static void catch_signals(void (*handler)(int))
{
    struct sigaction action = { .sa_handler = handler, .sa_flags = (int)SA_RESETHAND };

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static int64_t number_in(const struct json *bulk, const char *name)
{
    return show_number(json_member(bulk, name));
}

static bool state_is(const struct json *bulk, const char *state)
{
    return json_is_text(json_member(bulk, "state"), state);
}

/* Replaces the errand with another about the same bulk action. An absent body makes it a GET. */
static void ask_again(struct remote *remote, const struct json *bulk, const char *suffix, struct span body,
                      struct errand *errand)
{
    errand_free(errand);
    errand->body = body;
    errand_about_bulk(errand, bulk, suffix);
    remote_run(remote, errand);
}

static void pause_and_look(struct remote *remote, const struct json *bulk, usec waited, struct errand *errand)
{
    usec for_size = number_in(bulk, "total") * PAUSE_FOR_TASK;

    usleep((useconds_t)MIN(SHORTEST_PAUSE + waited / 10 + for_size, SECOND));
    ask_again(remote, bulk, "", span_of(NULL), errand);
}

void bulk_stop(struct remote *remote, const struct cli_options *options, const struct json *bulk,
               struct errand *errand)
{
    usec began_at = clock_monotonic();

    ask_again(remote, bulk, "/stop", span_of(""), errand);
    while (state_is(errand->reply, "running") && clock_monotonic() - began_at < options->retry_for)
        pause_and_look(remote, bulk, clock_monotonic() - began_at, errand);
    if (state_is(errand->reply, "running"))
        report("it has not come to a stop yet, so it may change tasks that this report calls still to do");
}

/* Until every task is reached, and those that it set going have ended or stand still. */
static void follow(struct remote *remote, const struct cli_options *options, const struct json *bulk,
                   struct errand *errand)
{
    usec began_at = clock_monotonic(), moved_at = began_at, done_at = began_at;
    int64_t fewest = INT64_MAX;

    while (errand->reply != NULL && !ending_signal) {
        int64_t under_way = number_in(errand->reply, "under_way");
        usec now = clock_monotonic();

        if (state_is(errand->reply, "running")) {
            moved_at = done_at = now;
        } else if (under_way < fewest) {
            fewest = under_way;
            moved_at = now;
        }
        if (fewest == 0 ||
            (options->value[FLAG_WAIT] ? now - done_at > options->timeout
                                       : now - moved_at > STANDSTILL || now - done_at > options->retry_for))
            return;
        report_progress(number_in(errand->reply, "total") - number_in(errand->reply, "pending") - under_way,
                        "done");
        pause_and_look(remote, bulk, now - began_at, errand);
    }
    if (ending_signal)
        bulk_stop(remote, options, bulk, errand);
}

static void say_what_is_left(const struct json *bulk, const char *id)
{
    if (number_in(bulk, "pending") > 0)
        report("it was stopped; `taskwell bulk resume %s` goes on with the rest", id);
    else if (number_in(bulk, "under_way") > 0)
        report("some tasks are still under way; `taskwell bulk get %s` shows how they end", id);
    else if (json_pointer(bulk, "/groups/1") != NULL)
        report("`taskwell bulk get %s --all` lists each task", id);
}

/* Starts one that is planned or stopped, and reports its end. `cut_short` says that nothing is to follow it.
 */
static enum verdict carry_out(struct remote *remote, const struct cli_options *options,
                              const struct json *bulk, bool named, bool *cut_short)
{
    char *id = json_text(json_member(bulk, "id"));
    struct buffer body = { 0 };
    struct errand errand = { 0 };
    enum verdict verdict;

    buffer_add_char(&body, '{');
    json_put_text(&body, "note", options->value[FLAG_NOTE]);
    buffer_add_char(&body, '}');
    catch_signals(on_signal);
    ask_again(remote, bulk, "/start", buffer_span(&body), &errand);

    bool may_run = errand.reply != NULL || errand.doubtful;
    follow(remote, options, bulk, &errand);
    catch_signals(SIG_DFL);
    *cut_short = ending_signal || !state_is(errand.reply, "done");
    if (errand.reply != NULL) {
        verdict = bulk_report(remote, options, errand.reply, named);
        if (number_in(errand.reply, "pending") > 0)
            verdict = report_worse(verdict, VERDICT_REFUSED);
        say_what_is_left(errand.reply, id);
    } else {
        verdict = report_problem(&errand.problem);
        if (may_run)
            report("it may have taken effect, and goes on by itself; see `taskwell bulk get %s`", id);
    }
    errand_free(&errand);
    buffer_free(&body);
    free(id);
    return verdict;
}

static void end_if_signalled(void)
{
    if (ending_signal) {
        fflush(stdout);
        raise(ending_signal);
    }
}

enum verdict bulk_resume(struct remote *remote, const struct cli_options *options, const struct json *bulk)
{
    bool cut_short;

    if (state_is(bulk, "planned")) {
        report("that is only a plan, such as a dry run leaves; it was never started, so it is not resumed");
        report_hint("`taskwell bulk` lists those that were started.");
        return VERDICT_REFUSED;
    }

    enum verdict verdict = carry_out(remote, options, bulk, false, &cut_short);
    end_if_signalled();
    return verdict;
}

static void add_plan(struct plans *plans, struct errand errand)
{
    plans->items = memory_resize(plans->items, plans->count + 1, sizeof errand);
    plans->items[plans->count++] = errand;
}

/* Returns the bulk action, or NULL having reported why not. */
static const struct json *plan(struct remote *remote, const struct cli_options *options, struct plans *plans,
                               struct span body, const struct json *cursor, enum verdict *verdict)
{
    struct errand errand = { .body = body };
    char *place = json_text(cursor);

    buffer_add_string(&errand.path, "/bulk");
    pages_add_filters(&errand, options);
    if (place != NULL)
        errand_add_query(&errand, "cursor", span_of(place));
    remote_run(remote, &errand);
    if (errand.reply == NULL)
        *verdict = report_problem(&errand.problem);
    add_plan(plans, errand);
    free(place);
    return errand.reply;
}

static void open_body(struct buffer *body, const struct cli_options *options, const char *verb)
{
    buffer_truncate(body, 0);
    buffer_add_char(body, '{');
    json_put_text(body, "action", verb);
    json_put_bool(body, "force", options->given.has[FLAG_FORCE]);
}

static enum verdict plan_named(struct remote *remote, const struct cli_options *options, const char *verb,
                               char *const ids[], size_t id_count, struct plans *plans)
{
    enum verdict verdict = VERDICT_DONE;
    struct buffer body = { 0 };

    for (size_t first = 0; first < id_count && verdict == VERDICT_DONE; first += BULK_MAX_IDS) {
        open_body(&body, options, verb);
        json_add_name(&body, "ids");
        for (size_t i = first; i < MIN(id_count, first + BULK_MAX_IDS); i++) {
            buffer_add_char(&body, i == first ? '[' : ',');
            json_add_string(&body, span_of(ids[i]));
        }
        buffer_add_string(&body, "]}");
        plan(remote, options, plans, buffer_span(&body), NULL, &verdict);
    }
    buffer_free(&body);
    return verdict;
}

static int64_t tasks_to_change(const struct json *bulk)
{
    return number_in(bulk, "pending");
}

static int64_t changes_from(const struct plans *plans, size_t first)
{
    int64_t changes = 0;

    for (size_t i = first; i < plans->count; i++)
        changes += tasks_to_change(plans->items[i].reply);
    return changes;
}

static void keep_first(struct plans *plans, size_t count)
{
    while (plans->count > count)
        errand_free(&plans->items[--plans->count]);
}

/* Plans the matches that are older than the part `newer`, which may be NULL. */
static const struct json *plan_part(struct remote *remote, const struct cli_options *options,
                                    const char *verb, const struct json *newer, int64_t limit,
                                    struct plans *plans, enum verdict *verdict)
{
    struct buffer body = { 0 };

    open_body(&body, options, verb);
    if (limit > 0)
        json_put_integer(&body, "limit", limit);
    buffer_add_char(&body, '}');

    const struct json *bulk =
        plan(remote, options, plans, buffer_span(&body), json_member(newer, "next"), verdict);
    buffer_free(&body);
    return bulk;
}

static enum verdict plan_newest_first(struct remote *remote, const struct cli_options *options,
                                      const char *verb, struct plans *plans)
{
    enum verdict verdict = VERDICT_DONE;
    const struct json *bulk = NULL;
    int64_t left = options->limit;

    do {
        bulk = plan_part(remote, options, verb, bulk, left, plans, &verdict);
        left -= options->limit > 0 ? tasks_to_change(bulk) : 0;
    } while (show_first(bulk, "/next") != NULL && (options->limit == 0 || left > 0));
    return verdict;
}

/* The daemon begins with the newest part, so each gets the whole limit. The one in which the limit turns out
 * to run out is planned again. */
static enum verdict plan_oldest_first(struct remote *remote, const struct cli_options *options,
                                      const char *verb, struct plans *plans)
{
    enum verdict verdict = VERDICT_DONE;
    const struct json *bulk = NULL;
    struct plans found = { 0 };
    int64_t left = options->limit > 0 ? options->limit : INT64_MAX;

    do
        bulk = plan_part(remote, options, verb, bulk, options->limit, &found, &verdict);
    while (show_first(bulk, "/next") != NULL);

    while (verdict == VERDICT_DONE && found.count > 0 && left > 0) {
        int64_t changes = changes_from(&found, found.count - 1);

        if (changes <= left)
            add_plan(plans, found.items[--found.count]);
        else
            plan_part(remote, options, verb, found.count > 1 ? found.items[found.count - 2].reply : NULL,
                      left, plans, &verdict);
        left -= changes;
    }
    keep_first(&found, 0);
    free(found.items);
    return verdict;
}

static enum verdict plan_matching(struct remote *remote, const struct cli_options *options, const char *verb,
                                  struct plans *plans)
{
    return strcmp(verb, "retry") == 0 || strcmp(verb, "resend") == 0
               ? plan_oldest_first(remote, options, verb, plans)
               : plan_newest_first(remote, options, verb, plans);
}

/* A part that is stopped, by whomever, is the last. */
static enum verdict go_through(struct remote *remote, const struct cli_options *options,
                               const struct plans *plans, bool named)
{
    enum verdict verdict = VERDICT_DONE;
    bool cut_short = false;
    size_t reached = 0;

    if (plans->count > 1 && !options->value[FLAG_DRY_RUN])
        report("this takes %zu bulk actions, and each is started only if this command still runs",
               plans->count);
    while (reached < plans->count && !cut_short && verdict != VERDICT_UNAVAILABLE) {
        const struct json *bulk = plans->items[reached++].reply;

        verdict = report_worse(verdict, options->value[FLAG_DRY_RUN] || tasks_to_change(bulk) == 0
                                            ? bulk_report(remote, options, bulk, named)
                                            : carry_out(remote, options, bulk, named, &cut_short));
    }

    int64_t left = changes_from(plans, reached);
    if (left > 0) {
        report("no bulk action was started for the last %" PRId64
               " task%s; run the command again to reach them",
               left, plural(left));
        verdict = report_worse(verdict, VERDICT_REFUSED);
    }
    end_if_signalled();
    return verdict;
}

static void say_dry_run(const char *verb, int64_t count)
{
    printf("\nWould ask to %s %" PRId64 " task%s. Nothing was changed.\n", verb, count, plural(count));
}

enum verdict bulk_change(struct remote *remote, const struct cli_options *options, const char *verb,
                         char *const ids[], size_t id_count)
{
    struct plans plans = { 0 };
    enum verdict verdict = id_count > 0 ? plan_named(remote, options, verb, ids, id_count, &plans)
                                        : plan_matching(remote, options, verb, &plans);
    bool planned = verdict == VERDICT_DONE;
    int64_t matches = 0;

    for (size_t i = 0; i < plans.count; i++)
        matches += number_in(plans.items[i].reply, "total");
    if (planned)
        verdict = go_through(remote, options, &plans, id_count > 0);
    if (planned && matches == 0 && !options->value[FLAG_JSON])
        puts("No task matches.");
    else if (planned && options->value[FLAG_DRY_RUN] && !options->value[FLAG_JSON])
        say_dry_run(verb, changes_from(&plans, 0));
    keep_first(&plans, 0);
    free(plans.items);
    return verdict;
}
