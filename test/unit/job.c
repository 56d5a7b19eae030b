/* The kind `job`, with the store played by a few lines. */
#include "task/job/job.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/kind.h"

#define IDEMPOTENT ",\"idempotent\":true"

static struct task *task;
static struct job_step step;
static char *record;     /* the progress that the store keeps, beneath that of a held job */
static char *tokens[16]; /* by take */
static int64_t takes, attempt;

static void tear_down(void)
{
    job_step_free(&step);
    task_free(task);
    free(record);
    while (takes > 0)
        free(tokens[takes--]);
    task = NULL;
    record = NULL;
}

TestSuite(job, .fini = tear_down, .timeout = 60);

static void submit(const char *fields)
{
    char *source = string_format("{\"id\":\"a\",\"kind\":\"job\",\"queue\":\"q\"%s}", fields);
    struct problem problem;

    tear_down();
    task = task_new("shop", span_of(source), DRAFT_NEW, "r", &problem, NULL);
    cr_assert(task != NULL, "%s", problem.detail);
    free(source);
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void hold(const char *run)
{
    task->state = STATE_RUNNING;
    replace(&task->progress, string_format("{\"held\":{%s},\"past\":%s}", run, record ? record : "null"));
}

static void take(void)
{
    struct buffer reply = { 0 };
    struct problem problem;
    char *run = job_run_write(&(struct job_run){ .token = ++takes, .started_at = DAY, .lease = MINUTE });

    cr_assert_eq(task->state, STATE_QUEUED);
    buffer_add_char(&reply, '[');
    job_write_taken(&reply, task, takes, DAY + MINUTE);

    struct json *job = json_parse(span_after(buffer_span(&reply), 1), 1, &problem);
    tokens[takes] = json_text(json_member(job, "token"));
    json_integer(json_member(job, "attempt"), &attempt);
    hold(run);
    free(job);
    free(run);
    buffer_free(&reply);
}

static enum job_move tell(enum job_event_type type, struct job_report report, struct resolution resolution)
{
    struct task_event context = { .wall = DAY + SECOND, .resolution = resolution };

    job_step_free(&step);
    step = job_decide(task, &(struct job_event){ type, &context, &report, "it is wrong", 1 });
    if (step.move == MOVE_NONE || step.move == MOVE_RENEW)
        return step.move;
    task->state = step_state(&step.step);
    replace(&record, string_copy(step.step.progress));
    replace(&task->progress, string_copy(record));
    replace(&task->reason, string_copy(step.step.reason));
    replace(&task->result, string_copy(step.step.result));
    if (step.move == MOVE_REVIVE)
        hold(step.run);
    return step.move;
}

#define report(take, ...)                                                                                    \
    tell(JOB_REPORTED, (struct job_report){ .token = tokens[take], .state = __VA_ARGS__ },                   \
         (struct resolution){ 0 })
#define happen(type) tell(type, (struct job_report){ 0 }, (struct resolution){ 0 })
#define resolve(...)                                                                                         \
    tell(JOB_RESOLVED, (struct job_report){ 0 }, (struct resolution){ .action = __VA_ARGS__ })

#define assert_refused(move, code)                                                                           \
    cr_assert((move) == MOVE_NONE && step.step.type == STEP_REFUSE && strcmp(step.step.error_code, code) == 0)
#define assert_repeat(move) cr_assert((move) == MOVE_NONE && step.step.type != STEP_REFUSE)

Test(job, failures_and_silences_follow_the_schedule)
{
    static const struct {
        const char *fields, *ends; /* F for a reported failure, L for a lapse */
        usec wait;                 /* after the last */
        enum state state;
    } rows[] = {
        { "", "F", 0, STATE_FAILED },
        { "", "L", FOREVER, STATE_UNKNOWN },
        { ",\"retry_schedule\":[1,2]", "FF", 2 * SECOND, STATE_QUEUED },
        { ",\"retry_schedule\":[1,2]", "FFF", 0, STATE_FAILED },
        { ",\"retry_schedule\":[1,2]", "FL", FOREVER, STATE_UNKNOWN },
        { IDEMPOTENT, "L", 5 * SECOND, STATE_QUEUED },
        { IDEMPOTENT, "LF", 30 * SECOND, STATE_QUEUED },
        { IDEMPOTENT, "FFL", 2 * MINUTE, STATE_QUEUED },
        { IDEMPOTENT, "FFFF", 10 * MINUTE, STATE_QUEUED },
        { IDEMPOTENT, "FFFFF", HOUR, STATE_QUEUED },
        { IDEMPOTENT, "LLLLLF", 0, STATE_FAILED },
        { IDEMPOTENT, "FFFFFL", FOREVER, STATE_UNKNOWN },
        { IDEMPOTENT ",\"retry_schedule\":[]", "L", FOREVER, STATE_UNKNOWN },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        submit(rows[i].fields);
        for (const char *end = rows[i].ends; *end != '\0'; end++) {
            take();
            cr_assert_eq(attempt, takes);
            cr_assert(*end == 'F' ? report(takes, STATE_FAILED) == MOVE_RELEASE
                                  : happen(JOB_LAPSED) == MOVE_LAPSE);
        }
        cr_assert(task->state == rows[i].state && step.step.delay == rows[i].wait, "row %zu", i);
    }
}

Test(job, a_worker_may_forbid_the_retry)
{
    submit(IDEMPOTENT);
    take();
    report(1, STATE_FAILED, .forbids_retry = true);
    cr_assert_eq(task->state, STATE_FAILED);
    cr_assert_str_eq(step.step.error_code, "job_failed");
}

Test(job, a_token_holds_until_another_take_a_resolve_or_the_end)
{
    submit(IDEMPOTENT ",\"retry_schedule\":[1]");
    take();
    cr_assert_eq(report(1, STATE_RUNNING), MOVE_RENEW);
    happen(JOB_LAPSED);
    cr_assert_eq(report(1, STATE_RUNNING), MOVE_REVIVE);
    cr_assert_eq(step.lease, MINUTE);
    happen(JOB_LAPSED);
    cr_assert_eq(task->state, STATE_QUEUED, "a lapse that was taken back uses up no wait");
    take();
    assert_refused(report(1, STATE_SUCCEEDED), "lease_lost");
    happen(JOB_LAPSED);
    cr_assert_eq(resolve(RESOLVE_RESEND), MOVE_SETTLE);
    assert_refused(report(2, STATE_SUCCEEDED), "lease_lost");
    take();
    cr_assert_eq(attempt, 3);
    report(3, STATE_CANCELLED);
    assert_refused(report(3, STATE_SUCCEEDED), "lease_lost");
}

Test(job, a_repeated_report_changes_nothing_and_an_overtaken_renewal_revives_nothing)
{
    char result[] = "r";

    submit(IDEMPOTENT);
    take();
    report(1, STATE_FAILED);
    assert_repeat(report(1, STATE_FAILED));
    assert_refused(report(1, STATE_RUNNING), "lease_lost");
    take();
    assert_repeat(report(1, STATE_FAILED));
    report(2, STATE_SUCCEEDED, .result = result);
    assert_repeat(report(2, STATE_SUCCEEDED, .result = result));
    assert_refused(report(2, STATE_SUCCEEDED), "lease_lost");
}

Test(job, a_person_resends_what_may_have_run_only_by_force_and_only_in_time)
{
    submit("");
    take();
    happen(JOB_LAPSED);
    assert_refused(resolve(RESOLVE_QUERY), "not_possible");
    assert_refused(resolve(RESOLVE_REJECT), "not_possible");
    assert_refused(resolve(RESOLVE_RESEND), "unsafe");
    assert_refused(resolve(RESOLVE_RESEND, .force = true, .has_attempt = true, .attempt = 0), "stale");
    task->deadline = DAY;
    assert_refused(resolve(RESOLVE_RESEND, .force = true), "not_possible");
    task->deadline = 0;
    task->cancel_requested = true;
    assert_refused(resolve(RESOLVE_RESEND, .force = true), "not_possible");
    resolve(RESOLVE_ABANDON);
    cr_assert_eq(task->state, STATE_CANCELLED);
}

Test(job, a_check_fails_only_what_no_worker_has_begun)
{
    submit(IDEMPOTENT);
    take();
    cr_assert_eq(happen(JOB_CHECKED), MOVE_NONE);
    happen(JOB_LAPSED);
    cr_assert_eq(happen(JOB_CHECKED), MOVE_NONE);
    cr_assert_eq(happen(JOB_LAPSED), MOVE_NONE);
    take();
    cr_assert_eq(happen(JOB_WITHHELD), MOVE_NONE, "it was the first take that withheld it");

    submit("");
    cr_assert_eq(happen(JOB_CHECKED), MOVE_SETTLE);
    cr_assert_str_eq(step.step.error_code, "invalid_task");
}

/* Whatever workers say, with whichever token, and whenever they fall silent. */
Test(job, one_that_is_not_idempotent_is_queued_again_only_after_its_worker_reported_a_failure)
{
    static const enum state reported[] = { STATE_RUNNING, STATE_RUNNING, STATE_FAILED, STATE_SUCCEEDED };
    unsigned seed = 14;

    for (int story = 0; story < 2000; story++) {
        bool has_failed = true;

        submit(",\"retry_schedule\":[1,1,1,1]");
        while (!state_is_terminal(task->state)) {
            int dice = rand_r(&seed) % 8;

            if (task->state == STATE_QUEUED && (takes == 0 || dice < 6)) {
                cr_assert(has_failed, "story %d", story);
                has_failed = false;
                take();
            } else if (dice < 3) {
                happen(JOB_LAPSED);
            } else {
                int64_t from = 1 + rand_r(&seed) % takes;
                enum state state = reported[rand_r(&seed) % 4];

                cr_assert(report(from, state) == MOVE_NONE || from == takes, "story %d", story);
                has_failed |= from == takes && state == STATE_FAILED;
            }
        }
    }
}
