#include "test/support/support.h"

#include "task/command.h"

#define TOKEN "command-test-token-0123456789"
#define JOB "{'id': 'a', 'kind': 'command', 'command': 'job'}"

/* Starts a grandchild that ignores polite signals, notes both process ids, and waits. */
static const char family[] = "trap '' TERM HUP INT PIPE IO\n"
                             "sleep 100 &\n"
                             "echo $$ $! >>runs\n"
                             "echo waiting >&2\n"
                             "wait";

static char *settings_for(const char *argv, const char *more)
{
    setenv("SHOP_TOKEN", TOKEN, 1);
    return text("workers = 1\ngrace = 100ms\n[tenant.shop]\ntoken = env:SHOP_TOKEN\ncommands = job\n"
                "[command.other]\nargv = /bin/true\n[command.job]\nargv = %s\n%s",
                argv, more);
}

static struct daemon *start_program(const char *argv, const char *more)
{
    struct daemon *daemon = daemon_start("%s", settings_for(argv, more));

    daemon->token = TOKEN;
    return daemon;
}

static struct daemon *start_script(const char *script, const char *more)
{
    return start_program(scratch_file("job", text("#!/bin/sh\ncd %s\n%s\n", scratch(""), script)), more);
}

static int runs(void)
{
    return occurrences(file_read(scratch("runs")), "\n");
}

static struct daemon *start_family(const char *more)
{
    struct daemon *daemon = start_script(family, more);

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    return daemon;
}

static bool first_family_is_gone(void)
{
    char *rest;
    pid_t leader = (pid_t)strtol(file_read(scratch("runs")), &rest, 10);
    pid_t grandchild = (pid_t)strtol(rest, NULL, 10);

    cr_assert(leader > 1 && grandchild > 1);
    return !process_is_alive(leader) && !process_is_alive(grandchild);
}

static struct reply *outcome_of(const struct daemon *daemon, const char *state)
{
    accept_task(daemon, JOB);
    return await_state(daemon, "a", state);
}

static void await_a_person(const struct daemon *daemon)
{
    eventually(same(at(get(daemon, "/tasks/a"), "/attempts/0/reason"), "interrupted"));
    struct reply *task = get(daemon, "/tasks/a");
    assert_at(task, "/state", "Unknown");
    assert_at(task, "/next_run_at", ABSENT);
    cr_assert_eq(runs(), 1);
}

STORY(command, the_payload_arrives_byte_for_byte)
{
    struct daemon *daemon = start_program("/bin/cat", "");
    const char *payload = text("{ 'z': 1.10, 'a': '\\u0000$(id)%s' }", repeated("x", 900000));

    accept_task(daemon, "{'id': 'a', 'kind': 'command', 'command': 'job', 'payload': %s}", payload);
    cr_assert(same(at(await_state(daemon, "a", "Succeeded"), "/result"), quoted(payload)));
    assert_problem(submit(daemon, "{'id': 'b', 'kind': 'command', 'command': 'other'}"), 403, "not_allowed");
}

STORY(command, it_inherits_no_variable)
{
    assert_at(outcome_of(start_program("/usr/bin/env", ""), "Succeeded"), "/result",
              "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
              "LANG=C.UTF-8\nTASKWELL_ID=a\nTASKWELL_TENANT=shop\n");
}

STORY(command, it_inherits_no_descriptor)
{
    /* The fourth is the folder that ls reads. */
    assert_at(outcome_of(start_program("/bin/ls /proc/self/fd", ""), "Succeeded"), "/result", "0\n1\n2\n3\n");
}

STORY(command, it_inherits_no_signal_handling)
{
    const char *status =
        at(outcome_of(start_program("/bin/cat /proc/self/status", ""), "Succeeded"), "/result");

    assert_contains(status, "SigBlk:\t0000000000000000");
    cr_assert_eq(strtoull(strstr(status, "SigIgn:") + strlen("SigIgn:"), NULL, 16) & 0x7fffffff, 0);
}

STORY(command, a_bad_exit_fails_with_the_tail_of_its_errors)
{
    struct reply *task = outcome_of(start_script("seq 100000 >&2; exit 3", ""), "Failed");

    assert_at(task, "/error/code", "command_failed");
    assert_contains(at(task, "/error/message"), "exited with status 3");
    assert_contains(at(task, "/error/message"), "99999\n100000");
    cr_assert_lt(strlen(at(task, "/error/message")), COMMAND_MAX_ERRORS + 100);
}

STORY(command, a_file_that_is_no_program_is_not_handed_to_a_shell)
{
    struct daemon *daemon = start_script("", "");

    scratch_file("job", text("echo ran >%s\n", scratch("runs")));
    assert_at(outcome_of(daemon, "Failed"), "/error/code", "not_started");
    cr_assert_eq(runs(), 0);
}

STORY(command, long_output_is_cut)
{
    struct reply *task = outcome_of(start_script("yes | head -c 3000000", ""), "Succeeded");

    cr_assert_eq(strlen(at(task, "/result")), COMMAND_MAX_RESULT);
    assert_at(task, "/attempts/0/reason", "output_truncated");
}

STORY(command, endless_output_ends_it)
{
    assert_at(outcome_of(start_script("yes >&2 & yes", ""), "Failed"), "/error/code", "too_large");
}

STORY(command, its_own_end_ends_its_group)
{
    outcome_of(start_script("sleep 100 &\necho $$ $! >>runs", ""), "Succeeded");
    eventually(first_family_is_gone());
}

STORY(command, a_cancel_ends_its_group)
{
    struct daemon *daemon = start_family("");

    assert_status(cancel(daemon, "a"), 200);
    await_state(daemon, "a", "Cancelled");
    eventually(first_family_is_gone());
}

STORY(command, the_time_out_ends_its_group)
{
    struct reply *task = await_state(start_family("timeout = 2s"), "a", "Failed");

    assert_at(task, "/error/code", "timed_out");
    eventually(first_family_is_gone());
}

STORY(command, a_workers_death_ends_its_group_and_a_person_decides)
{
    struct daemon *daemon = start_family("");

    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    eventually(first_family_is_gone());
    await_a_person(daemon);

    assert_problem(post(daemon, "/tasks/a/resolve", "{'action': 'resend'}"), 409, "unsafe");
    scratch_file("job", "#!/bin/sh\necho again\n");
    assert_status(post(daemon, "/tasks/a/resolve", "{'action': 'resend', 'force': true}"), 200);
    struct reply *task = await_state(daemon, "a", "Succeeded");
    assert_at(task, "/result", "again\n");
    assert_at(task, "/attempts/1/action", "resolve");
    assert_contains(at(task, "/attempts/1/actor"), "shop");
}

STORY(command, the_masters_death_ends_its_group)
{
    struct daemon *daemon = start_family("");

    daemon_kill(daemon);
    eventually(first_family_is_gone());
    daemon_launch(daemon);
    await_a_person(daemon);
}

STORY(command, its_group_ends_when_nobody_is_left_to_end_it)
{
    struct daemon *daemon = start_family("");

    daemon_freeze(daemon); /* so that neither process runs another instruction */
    daemon_kill(daemon);
    eventually(first_family_is_gone());
}

STORY(command, a_stop_cuts_it_off_after_the_grace)
{
    struct daemon *daemon = start_family("");

    daemon_stop(daemon);
    eventually(first_family_is_gone());
    daemon_launch(daemon);
    await_a_person(daemon);
}

STORY(command, a_reload_lets_it_finish)
{
    struct daemon *daemon = start_script("echo $$ >>runs\nuntil [ -e go ]; do sleep 0.02; done", "");

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    daemon_reload(daemon);
    throughout(300 * MILLISECOND, same(state_of(daemon, "a"), "Running"));
    scratch_file("go", "");
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(runs(), 1);
}

STORY(command, an_idempotent_one_runs_again)
{
    struct daemon *daemon = start_family("idempotent = yes");

    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    eventually(runs() == 2 && first_family_is_gone());
    scratch_file("job", "#!/bin/sh\necho done\n");
    daemon_stop(daemon);
    daemon_launch(daemon);
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "done\n");
}
