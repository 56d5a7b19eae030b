#include "master/cli/work/shift.h"

#include <event2/event.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/memory.h"
#include "master/cli/fields.h"
#include "master/cli/work/courier.h"
#include "master/cli/work/held_job.h"

#define TAKE_WAIT (20 * SECOND)
#define TICK (100 * MILLISECOND)
#define RETRY_PAUSE (500 * MILLISECOND)
#define LONGEST_RENEWAL SECOND /* a cancel comes with the answer to one */
#define SHORTEST_PATIENCE (10 * SECOND)
#define LAST_CALL (3 * SECOND) /* for a take or a report, when stopping */
#define SIGNAL_ECHO SECOND     /* wrappers pass on a signal that the whole group got too */

enum { MOST_REPORTS = 1000, REPORTS_SIZE = 4 << 20 };

static const int stop_signals[] = { SIGTERM, SIGINT };

struct shift {
    const struct cli_options *options;
    const char *queue;
    struct job_setup setup;
    struct courier *taker, *reporter;
    TAILQ_HEAD(, held_job) jobs;

    char *take_id;      /* the same until a take is answered */
    bool take_in_doubt; /* a take with that id may have got jobs */
    usec take_at, report_at;
    size_t reports_sent; /* in the latest request */
    usec failing_since;  /* 0 while the daemon answers */
    bool complained;

    usec stopping_since; /* or 0 */
    usec last_ran_at;
    bool forced; /* it was told to stop a second time */
    enum verdict verdict;
};

static void advance(void *arg);

static void renew_take_id(struct shift *shift)
{
    free(shift->take_id);
    shift->take_id = fields_new_id();
    shift->take_in_doubt = false;
}

static usec next_renewal(const struct shift *shift)
{
    return clock_monotonic() + MIN(shift->options->lease / 4, LONGEST_RENEWAL);
}

static usec patience(const struct shift *shift)
{
    return MAX(shift->options->lease / 3, SHORTEST_PATIENCE);
}

static void stop(struct shift *shift, enum verdict verdict)
{
    shift->verdict = report_worse(shift->verdict, verdict);
    if (shift->stopping_since == 0)
        shift->stopping_since = clock_monotonic();
    courier_stop_waiting(shift->taker);
}

/* Returns whether it was granted. A refusal will not mend by itself, so it stops the worker. */
static bool note_answer(struct shift *shift, const struct errand *errand)
{
    usec now = clock_monotonic();

    if (errand->reply != NULL) {
        if (shift->complained)
            report("the daemon answers again");
        shift->failing_since = 0;
        shift->complained = false;
        return true;
    }
    if (shift->failing_since == 0)
        shift->failing_since = now;
    if (errand->problem.status < 500 && errand->problem.status != 408) {
        if (shift->verdict == VERDICT_DONE)
            stop(shift, report_problem(&errand->problem));
    } else if (!shift->complained && now - shift->failing_since >= SECOND) {
        report("%s; trying again", errand->problem.detail);
        report_hint(errand->problem.hint);
        shift->complained = true;
    }
    return false;
}

/* ---- taking */

/* While stopping, it only asks for what a broken take may have got. */
static void take(struct shift *shift, int64_t room)
{
    struct buffer body = { 0 };
    char host[HOST_NAME_MAX + 1] = "";

    gethostname(host, sizeof host - 1);
    char *worker = string_format("%s:%d", host, getpid());
    buffer_printf(&body, "{\"lease\":\"%lldms\"", (long long)(shift->options->lease / MILLISECOND));
    json_put_integer(&body, "max", shift->stopping_since ? 0 : room);
    json_put_text(&body, "id", shift->take_id);
    json_put_text(&body, "worker", worker);
    buffer_add_char(&body, '}');
    free(worker);
    shift->take_at = clock_monotonic() + RETRY_PAUSE; /* unless it brings jobs */
    courier_send(shift->taker, shift->queue, "take", buffer_take(&body),
                 shift->stopping_since ? 0 : TAKE_WAIT, patience(shift));
}

static void on_taken(void *arg, const struct errand *errand)
{
    struct shift *shift = arg;

    shift->take_in_doubt |= errand->doubtful;
    if (note_answer(shift, errand))
        renew_take_id(shift);
    JSON_EACH (taken, json_member(shift->forced ? NULL : errand->reply, "jobs")) {
        struct held_job *job = held_job_start(&shift->setup, taken);

        job->renew_at = next_renewal(shift);
        TAILQ_INSERT_TAIL(&shift->jobs, job, all);
        shift->take_at = 0;
    }
    advance(shift);
}

/* ---- reporting */

static void send_reports(struct shift *shift, usec now)
{
    struct buffer body = { 0 };
    struct held_job *job;
    size_t count = 0;

    buffer_add_string(&body, "{\"reports\":[");
    TAILQ_FOREACH (job, &shift->jobs, all) {
        if (job->released || (job->state == STATE_RUNNING && job->renew_at > now) ||
            (job->alone && count > 0))
            continue;
        held_job_add_report(job, &body);
        if (++count == MOST_REPORTS || body.size >= REPORTS_SIZE || job->alone)
            break;
    }
    shift->reports_sent = count;
    buffer_add_string(&body, "]}");
    if (count > 0)
        courier_send(shift->reporter, shift->queue, "report", buffer_take(&body), 0, patience(shift));
    buffer_free(&body);
}

static void show_end(const struct shift *shift, const struct held_job *job)
{
    struct buffer line = { 0 };

    if (shift->options->value[FLAG_JSON]) {
        buffer_add_char(&line, '{');
        json_put_text(&line, "id", job->id);
        json_put_text(&line, "reported", state_name(job->state));
        buffer_add_char(&line, '}');
    } else {
        buffer_printf(&line, "%-9s  %s", state_name(job->state), job->id);
    }
    puts(line.bytes);
    buffer_free(&line);
}

/* As a proxy may, for its size. */
static bool is_unfit(int64_t status)
{
    return status == 400 || status == 413;
}

/* Returns whether the daemon has dealt with the report. `status` stands in for a result that is missing. */
static bool read_result(struct shift *shift, struct held_job *job, const struct json *result, int64_t status)
{
    const struct json *cancel = json_member(result, "cancel_requested");

    json_integer(json_member(result, "status"), &status);
    if (status >= 500 || (is_unfit(status) && job->sent == STATE_RUNNING)) /* the lease is not lost by that */
        return false;
    if (status != 200) {
        char *detail = json_text(json_member(result, "detail"));

        report("job \"%s\" could not be reported as %s: %s", job->id, state_name(job->sent),
               detail ? detail : "refused");
        free(detail);
        job->released = !is_unfit(status) || !held_job_drop_words(job);
    } else if (job->sent != STATE_RUNNING) {
        show_end(shift, job);
        job->released = true;
    }
    job->cancelled |= cancel != NULL && cancel->type == JSON_TRUE;
    job->renew_at = next_renewal(shift);
    if (job->released || job->cancelled)
        held_job_interrupt(job);
    return true;
}

static void on_reported(void *arg, const struct errand *errand)
{
    struct shift *shift = arg;
    const struct json *results = json_member(errand->reply, "results"), *result = json_first(results);
    bool unfit = is_unfit(errand->status);
    struct held_job *job;

    if (!unfit)
        note_answer(shift, errand);
    TAILQ_FOREACH (job, &shift->jobs, all) {
        if (!job->sending)
            continue;
        job->alone = unfit && shift->reports_sent > 1;
        if (!job->alone && !read_result(shift, job, result, unfit ? errand->status : 503))
            shift->report_at = clock_monotonic() + MIN(RETRY_PAUSE, shift->options->lease / 4);
        job->sending = false;
        result = result ? json_next(results, result) : NULL;
    }
    advance(shift);
}

/* ---- going on */

struct job_counts {
    int64_t running, unreported;
};

/* Frees the jobs that need nothing more, and counts the others. */
static struct job_counts review_jobs(struct shift *shift)
{
    struct job_counts counts = { 0 };

    for (struct held_job *job = TAILQ_FIRST(&shift->jobs), *next; job != NULL; job = next) {
        next = TAILQ_NEXT(job, all);
        if (job->unstartable) /* else it would fail the whole queue */
            stop(shift, VERDICT_REFUSED);
        if (job->state == STATE_RUNNING) {
            counts.running++;
        } else if (job->sending || (!job->released && job->state != STATE_UNKNOWN)) {
            counts.unreported++;
        } else {
            TAILQ_REMOVE(&shift->jobs, job, all);
            held_job_free(job);
        }
    }
    return counts;
}

static bool is_over(const struct shift *shift, struct job_counts counts, usec now)
{
    usec idle = now - MAX(shift->last_ran_at, shift->stopping_since);
    bool settled = counts.unreported == 0 && !shift->take_in_doubt && !courier_is_busy(shift->taker);
    usec limit =
        counts.unreported > 0 && !shift->forced ? MAX(shift->options->retry_for, LAST_CALL) : LAST_CALL;

    return shift->stopping_since != 0 && counts.running == 0 && (settled || idle > limit);
}

static void advance(void *arg)
{
    struct shift *shift = arg;
    struct job_counts counts = review_jobs(shift);
    int64_t most = shift->options->concurrency, room = most - counts.running;
    usec now = clock_monotonic();

    if (counts.running > 0)
        shift->last_ran_at = now;
    if (is_over(shift, counts, now)) {
        event_base_loopbreak(shift->setup.loop);
        return;
    }
    if (!courier_is_busy(shift->reporter) && now >= shift->report_at)
        send_reports(shift, now);
    if (!courier_is_busy(shift->taker) && now >= shift->take_at && room > 0 && counts.unreported <= most &&
        (shift->stopping_since == 0 || (shift->take_in_doubt && !shift->forced)))
        take(shift, room);
}

static void on_tick(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    advance(arg);
}

static void on_signal(evutil_socket_t signal, short what, void *arg)
{
    struct shift *shift = arg;
    struct held_job *job;

    (void)signal, (void)what;
    if (shift->stopping_since == 0) {
        report("stopping once the running jobs are done; another signal cuts them off");
        stop(shift, VERDICT_DONE);
    } else if (clock_monotonic() - shift->stopping_since > SIGNAL_ECHO) {
        shift->forced = true;
        TAILQ_FOREACH (job, &shift->jobs, all) {
            if (job->state == STATE_RUNNING && !job->interrupted) {
                report("cutting off job \"%s\"", job->id);
                stop(shift, VERDICT_OPEN);
            }
            held_job_interrupt(job);
        }
    }
    advance(shift);
}

static void give_up_reports(struct shift *shift)
{
    for (struct held_job *job = TAILQ_FIRST(&shift->jobs), *next; job != NULL; job = next) {
        next = TAILQ_NEXT(job, all);
        if (job->state != STATE_UNKNOWN) {
            report("job \"%s\" ended as %s, but the daemon could not be told", job->id,
                   state_name(job->state));
            shift->verdict = report_worse(shift->verdict, VERDICT_UNAVAILABLE);
        }
        held_job_free(job);
    }
}

enum verdict shift_work(const struct cli_options *options, const char *queue, const struct command *command,
                        const struct words *environment)
{
    struct event_base *loop = memory_require(event_base_new());
    struct shift shift = { options, queue, .setup = { loop, command, environment, advance, &shift } };
    struct event *tick = memory_require(event_new(loop, -1, EV_PERSIST, on_tick, &shift));
    struct event *signals[COUNT_OF(stop_signals)];
    struct timeval period = clock_timeval(TICK);

    TAILQ_INIT(&shift.jobs);
    shift.taker = courier_new(loop, options, on_taken, &shift);
    shift.reporter = courier_new(loop, options, on_reported, &shift);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        signals[i] = memory_require(evsignal_new(loop, stop_signals[i], on_signal, &shift));
        event_add(signals[i], NULL);
    }
    event_add(tick, &period);
    renew_take_id(&shift);
    advance(&shift);
    event_base_dispatch(loop);

    courier_free(shift.taker);
    courier_free(shift.reporter);
    give_up_reports(&shift);
    free(shift.take_id);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(signals[i]);
    event_free(tick);
    event_base_free(loop);
    return shift.verdict;
}
