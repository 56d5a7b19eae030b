#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>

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
    task->started_at = DAY;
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
    event.now = DAY + SECOND;
    event.leaving = leaving;
    step_free(&step);
    step = kind_command.decide(task, &event);
    if (step.progress != NULL) {
        free(task->progress);
        task->progress = string_copy(step.progress);
    }
}

#define happen(what) tell((struct task_event){ .type = (what) })
#define observe(...) tell((struct task_event){ .type = EVENT_OBSERVED, .seen = { __VA_ARGS__ } })
#define decide(...) tell((struct task_event){ .type = EVENT_RESOLVE, .resolution = { __VA_ARGS__ } })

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
    kind_command.describe(&out, task);
    bool found = strstr(out.bytes, part) != NULL;
    buffer_free(&out);
    return found;
}

Test(command, exit_zero_succeeds_with_storable_output)
{
    happen(EVENT_START);
    cr_assert(runs() && step.doubtful);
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
    decide(RESOLVE_QUERY);
    cr_assert_eq(step.type, STEP_REFUSE);
    decide(RESOLVE_RESEND);
    cr_assert_str_eq(step.error_code, "unsafe");
    cr_assert_null(task->progress);

    decide(RESOLVE_RESEND, .force = true, .actor = "ops", .note = "no \"invoice\" found");
    cr_assert(is_queued());
    cr_assert(shows("\"actor\":\"ops\",\"note\":\"no \\\"invoice\\\" found\""));
    happen(EVENT_RESUMED);
    cr_assert(runs());
}

Test(command, a_person_confirms_or_abandons)
{
    happen(EVENT_RESUMED);
    decide(RESOLVE_CONFIRM, .reference = "INV-7");
    cr_assert(ends(STATE_SUCCEEDED));
    cr_assert_str_eq(step.result, "INV-7");

    decide(RESOLVE_ABANDON);
    cr_assert(ends(STATE_FAILED));
    cr_assert_str_eq(step.error_code, "abandoned");
}

Test(command, leaving_the_settings_fails_it_unless_it_was_cut_off)
{
    catalog.command_count = 0;
    happen(EVENT_START);
    cr_assert(ends(STATE_FAILED));
    cr_assert_str_eq(step.error_code, "not_allowed");

    free(task->progress);
    task->progress = NULL;
    happen(EVENT_RESUMED);
    cr_assert(needs_person());
}
