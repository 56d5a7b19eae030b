#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "task/command.h"
#include "task/kind.h"

static char name[] = "invoice", shop[] = "shop";
static char *names[] = { name };
static struct command command = { .name = name };
static struct tenant tenant = { .name = shop, .commands = { names, 1 } };
static struct catalog catalog = {
    .tenants = &tenant, .tenant_count = 1, .commands = &command, .command_count = 1
};

static struct task *task;
static struct step step;
static enum leaving leaving;

static void set_up(void)
{
    struct problem problem;

    task = task_new(shop, span_of("{\"id\":\"a\",\"kind\":\"command\",\"command\":\"invoice\"}"), DRAFT_NEW,
                    "r", &problem, NULL);
    cr_assert(task != NULL, "%s", problem.detail);
    task->created_at = DAY;
}

static void tear_down(void)
{
    step_free(&step);
    task_free(task);
}

TestSuite(command, .init = set_up, .fini = tear_down, .timeout = 60);

static void tell(struct task_event event)
{
    event.catalog = &catalog;
    event.now = event.latest = event.wall = DAY + SECOND;
    event.leaving = leaving;
    step_free(&step);
    step = kind_command.decide(task, &event);
    if (step.opens)
        step.progress = kind_command.open(name, &event).progress;
    if (step.type != STEP_REFUSE)
        task->state = step_state(&step);
    if (step.progress != NULL) {
        free(task->progress);
        task->progress = string_copy(step.progress);
    }
}

#define happen(what) tell((struct task_event){ .type = (what) })
#define observe(...) tell((struct task_event){ .type = EVENT_OBSERVED, .seen = { __VA_ARGS__ } })
#define decide(...) tell((struct task_event){ .type = EVENT_RESOLVE, .resolution = { __VA_ARGS__ } })

/* Its first worker vanishes during the run. */
static void crash(void)
{
    happen(EVENT_START);
    task->state = step.doubtful ? STATE_UNKNOWN : STATE_QUEUED;
}

static void store(const char *progress)
{
    free(task->progress);
    task->progress = string_copy(progress);
}

static bool is_refused(const char *code)
{
    return step.type == STEP_REFUSE && strcmp(step.error_code, code) == 0;
}

static bool runs(void)
{
    return step.type == STEP_ACT && step.action.type == ACTION_CHILD && step.action.command == &command;
}

static bool ends(enum state state)
{
    return step.type == STEP_FINISH && step.state == state;
}

static bool is_queued(void)
{
    return step.type == STEP_PARK && step.state == STATE_QUEUED && step.delay < FOREVER;
}

static bool needs_person(void)
{
    return step.type == STEP_PARK && step.state == STATE_UNKNOWN && step.delay == FOREVER;
}

static bool shows(const char *part)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    kind_command.describe(&out, task, NULL);
    bool found = strstr(out.bytes, part) != NULL;
    buffer_free(&out);
    return found;
}

Test(command, exit_zero_succeeds_with_storable_output)
{
    happen(EVENT_START);
    cr_assert(runs() && step.doubtful && step.opens);
    observe(.output = { "a\0b\xff\n", 5 });
    cr_assert(ends(STATE_SUCCEEDED));
    cr_assert_str_eq(step.result, "a\uFFFDb\uFFFD\n");
    cr_assert(shows("\"status\":0"));
}

Test(command, long_output_is_cut_between_characters)
{
    struct buffer output = { 0 };

    while (output.size <= COMMAND_MAX_RESULT)
        buffer_add_string(&output, "€");
    happen(EVENT_START);
    observe(.output = buffer_span(&output));
    cr_assert_eq(strlen(step.result), COMMAND_MAX_RESULT - COMMAND_MAX_RESULT % 3);
    cr_assert(utf8_is_text(span_of(step.result)));
    cr_assert(shows("output_truncated"));
    buffer_free(&output);
}

Test(command, every_other_end_fails_with_its_cause)
{
    static const struct {
        enum ending ending;
        int status;
        const char *code, *message;
    } cases[] = {
        { ENDING_COMPLETE, 3, "command_failed", "command \"invoice\" exited with status 3: oops" },
        { ENDING_COMPLETE, -SIGKILL, "command_failed", "command \"invoice\" was killed by signal 9: oops" },
        { ENDING_TIMED_OUT, -SIGKILL, "timed_out", "command \"invoice\" ran past its time-out: oops" },
        { ENDING_TOO_LARGE, -SIGKILL, "too_large", "command \"invoice\" wrote more than 256 MiB: oops" },
        { ENDING_NOT_SPAWNED, ENOENT, "not_started", "command \"invoice\" could not be started: oops" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        happen(EVENT_START);
        observe(.ending = cases[i].ending, .status = cases[i].status, .errors = span_of("oops\n"));
        cr_assert(ends(STATE_FAILED));
        cr_assert_str_eq(step.error_code, cases[i].code);
        cr_assert_str_eq(step.error_message, cases[i].message);
    }
}

static int64_t waits[] = { SECOND, MINUTE };

Test(command, failures_follow_the_schedule_until_it_is_spent)
{
    command.retry_schedule = (struct numbers){ waits, COUNT_OF(waits) };
    happen(EVENT_START);
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        observe(.status = 3, .errors = span_of("oops"));
        cr_assert(is_queued() && step.delay == waits[i]);
        cr_assert_str_eq(step.reason, "command_failed");
        happen(EVENT_RESUMED);
        cr_assert(runs() && step.doubtful && !step.opens);
    }
    observe(.status = 4);
    cr_assert(ends(STATE_FAILED));
    cr_assert(shows("status 3: oops") && shows("\"number\":3"));
}

Test(command, a_run_that_passed_a_limit_is_repeated_only_if_idempotent_both_then_and_now)
{
    static const enum ending limits[] = { ENDING_TIMED_OUT, ENDING_TOO_LARGE };

    command.retry_schedule = (struct numbers){ waits, COUNT_OF(waits) };
    for (int i = 0; i < 8; i++) {
        bool then = i & 1, now = i & 2;

        store(NULL);
        command.idempotent = then;
        happen(EVENT_START);
        observe(.ending = limits[i / 4]);
        cr_assert(then ? is_queued() : ends(STATE_FAILED));
        if (!then)
            continue;
        command.idempotent = now;
        happen(EVENT_RESUMED);
        cr_assert(now ? runs() : needs_person());
    }
}

Test(command, the_schedule_repeats_neither_a_cancelled_run_nor_one_cut_off)
{
    command.retry_schedule = (struct numbers){ waits, COUNT_OF(waits) };
    crash();
    happen(EVENT_RESUMED);
    cr_assert(needs_person());

    store(NULL);
    happen(EVENT_START);
    task->cancel_requested = true;
    observe(.status = 1);
    cr_assert(ends(STATE_FAILED));
}

Test(command, a_run_that_never_began_is_not_taken_for_one_cut_off)
{
    leaving = LEAVING_FOR_RELOAD;
    happen(EVENT_START);
    cr_assert(is_queued());

    leaving = LEAVING_NOT;
    happen(EVENT_RESUMED);
    cr_assert(runs());
    observe(.ending = ENDING_WITHHELD);
    cr_assert(is_queued());
    happen(EVENT_RESUMED);
    cr_assert(runs());
    observe(.ending = ENDING_NOT_SPAWNED, .status = EMFILE);
    cr_assert(is_queued() && step.delay > 0);
    happen(EVENT_RESUMED);
    cr_assert(runs());
    cr_assert_not(shows("attempts"));
}

Test(command, a_crash_needs_a_person_even_after_a_cancel)
{
    crash();
    task->cancel_requested = true;
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
    cr_assert(shows("\"number\":1") && !shows("\"number\":2"));

    decide(RESOLVE_RESEND, .force = true);
    cr_assert_eq(step.type, STEP_REFUSE);
    decide(RESOLVE_ABANDON);
    cr_assert(ends(STATE_CANCELLED));
}

Test(command, a_stop_needs_a_person)
{
    happen(EVENT_START);
    leaving = LEAVING_FOR_STOP;
    observe(.ending = ENDING_INTERRUPTED);
    cr_assert(needs_person());
}

Test(command, a_cancel_wins_only_if_it_ended_the_run)
{
    happen(EVENT_START);
    task->cancel_requested = true;
    observe(.ending = ENDING_INTERRUPTED);
    cr_assert(ends(STATE_CANCELLED));

    task->cancel_requested = false;
    happen(EVENT_START);
    task->cancel_requested = true;
    observe(.ending = ENDING_COMPLETE, .output = span_of(""));
    cr_assert(ends(STATE_SUCCEEDED));
}

Test(command, an_idempotent_one_runs_again_after_any_number_of_stops)
{
    command.idempotent = true;
    happen(EVENT_START);
    for (int i = 0; i < 10; i++) {
        cr_assert(runs() && !step.doubtful);
        leaving = LEAVING_FOR_STOP;
        observe(.ending = ENDING_INTERRUPTED);
        cr_assert(is_queued());
        leaving = LEAVING_NOT;
        happen(EVENT_RESUMED);
    }
}

Test(command, a_crash_loop_ends_and_a_resend_permits_one_run)
{
    command.idempotent = true;
    crash();
    for (int crashes = 1; crashes < 5; crashes++) {
        happen(EVENT_RESUMED);
        cr_assert(runs());
    }
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
    cr_assert_str_eq(step.reason, "crash_loop");

    decide(RESOLVE_RESEND);
    cr_assert(is_queued());
    happen(EVENT_RESUMED);
    cr_assert(runs());
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
}

Test(command, a_second_run_takes_force_and_is_recorded)
{
    crash();
    decide(RESOLVE_QUERY);
    cr_assert(is_refused("not_possible"));
    decide(RESOLVE_REJECT, .force = true);
    cr_assert(is_refused("not_possible"));
    decide(RESOLVE_RESEND);
    cr_assert_str_eq(step.error_code, "unsafe");
    cr_assert_not(shows("resolve"));

    decide(RESOLVE_RESEND, .force = true, .actor = "ops", .note = "no \"invoice\" found");
    cr_assert(is_queued());
    cr_assert(shows("\"actor\":\"ops\",\"note\":\"no \\\"invoice\\\" found\""));
    happen(EVENT_RESUMED);
    cr_assert(runs());
}

Test(command, past_its_deadline_one_in_doubt_is_not_run_again)
{
    crash();
    task->deadline = DAY;
    decide(RESOLVE_RESEND, .force = true);
    cr_assert(is_refused("not_possible"));
}

Test(command, a_person_confirms_or_abandons)
{
    crash();
    decide(RESOLVE_CONFIRM, .reference = "INV-7");
    cr_assert(ends(STATE_SUCCEEDED));
    cr_assert_str_eq(step.result, "INV-7");

    decide(RESOLVE_ABANDON);
    cr_assert(ends(STATE_FAILED));
    cr_assert_str_eq(step.error_code, "abandoned");
}

Test(command, a_daemon_that_lacks_it_can_only_close_it)
{
    crash();
    catalog.command_count = 0;
    decide(RESOLVE_RESEND, .force = true);
    cr_assert(is_refused("not_possible"));
    decide(RESOLVE_ABANDON);
    cr_assert(ends(STATE_FAILED));
}

Test(command, a_run_is_repeated_only_if_idempotent_both_then_and_now)
{
    for (int then = 0; then < 2; then++) {
        for (int now = 0; now < 2; now++) {
            store(NULL);
            command.idempotent = then;
            crash();
            command.idempotent = now;
            happen(EVENT_RESUMED);
            cr_assert(then && now ? runs() : needs_person());
            if (then == now)
                continue;
            cr_assert_str_eq(step.reason, "terms_changed");
            decide(RESOLVE_RESEND);
            cr_assert(is_refused("unsafe"));
        }
    }
}

Test(command, a_stopped_run_is_judged_when_it_would_be_repeated)
{
    command.idempotent = true;
    happen(EVENT_START);
    leaving = LEAVING_FOR_STOP;
    observe(.ending = ENDING_INTERRUPTED);
    cr_assert(is_queued());
    leaving = LEAVING_NOT;
    command.idempotent = false;
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
}

Test(command, progress_of_format_1_means_what_it_did)
{
    static const struct {
        const char *progress;
        bool runs;
    } cases[] = {
        { "{\"running_since\":5}", false },
        { "{\"running_since\":5,\"idempotent\":true}", true },
        { "{\"running_since\":5,\"in_doubt\":false,\"crashes\":0,\"attempts\":[]}", true },
        { "{\"running_since\":0,\"in_doubt\":true,\"crashes\":5,\"attempts\":[]}", false },
    };

    command.idempotent = true;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store(cases[i].progress);
        happen(EVENT_RESUMED);
        cr_expect(cases[i].runs ? runs() : needs_person(), "%s", cases[i].progress);
    }
    store("{\"running_since\":0,\"in_doubt\":true,\"attempts\":[{\"number\":1,\"action\":\"run\"},"
          "{\"number\":2,\"action\":\"resolve\",\"reason\":\"resend\",\"force\":true}]}");
    decide(RESOLVE_RESEND, .force = true);
    cr_assert(is_refused("stale"));
}

Test(command, a_stale_decision_does_nothing)
{
    crash();
    cr_assert(shows("\"number\":1"));
    decide(RESOLVE_RESEND, .force = true, .has_attempt = true, .attempt = 0);
    cr_assert(is_refused("stale"));
    decide(RESOLVE_RESEND, .force = true, .has_attempt = true, .attempt = 1);
    happen(EVENT_RESUMED);
    happen(EVENT_RESUMED);
    cr_assert(needs_person());

    decide(RESOLVE_RESEND, .force = true);
    cr_assert(is_refused("stale"));
    decide(RESOLVE_ABANDON, .has_attempt = true, .attempt = 2);
    cr_assert(is_refused("stale"));
    decide(RESOLVE_RESEND, .force = true, .has_attempt = true, .attempt = 3);
    cr_assert(is_queued());
}

Test(command, after_a_rewind_it_runs_only_by_force_and_not_early)
{
    task->draft.scheduled = true;
    task->draft.delay = HOUR;
    for (task->rewinds = 1; task->rewinds < 3; task->rewinds++) {
        happen(EVENT_RESUMED);
        cr_assert(needs_person());
        cr_assert_str_eq(step.reason, "restored");
        decide(RESOLVE_RESEND);
        cr_assert(is_refused("unsafe"));
        decide(RESOLVE_RESEND, .force = true, .has_attempt = true, .attempt = task->rewinds - 1);
        cr_assert(is_queued() && step.delay == HOUR - SECOND);
    }
    task->rewinds--;
    task->draft.delay = 0;
    happen(EVENT_RESUMED);
    cr_assert(runs());
}

Test(command, after_a_rewind_an_idempotent_one_goes_on)
{
    command.idempotent = true;
    task->rewinds = 1;
    task->draft.scheduled = true;
    task->draft.run_at = 2 * DAY;
    happen(EVENT_RESUMED);
    cr_assert(is_queued() && step.delay == DAY - SECOND);
    task->draft.run_at = DAY;
    happen(EVENT_RESUMED);
    cr_assert(runs());
}

Test(command, its_log_is_bounded)
{
    command.idempotent = true;
    happen(EVENT_START);
    for (int i = 0; i < 500; i++)
        observe(.ending = ENDING_INTERRUPTED);
    cr_assert(strlen(task->progress) < 8192);
    cr_assert(shows("\"number\":8,") && !shows("\"number\":9,") && shows("\"number\":500,"));
}
