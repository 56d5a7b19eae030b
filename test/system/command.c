#include <fcntl.h>
#include <sys/file.h>

#include "test/support/support.h"

#include "task/command.h"

#define TOKEN "command-test-token-0123456789"
#define JOB "{'id': 'a', 'kind': 'command', 'command': 'job'}"

/* Starts children that ignore polite signals, one of them outside the group. They all share a lock, which
 * tells that they live where process ids cannot: a sandbox has its own. */
#define FAMILY                                                                                               \
    "trap '' TERM HUP INT PIPE IO\n"                                                                         \
    "touch runs; exec 9>family-$(wc -l <runs); flock 9\n"                                                    \
    "sleep 100 &\n"                                                                                          \
    "setsid sh -c 'echo run >>runs; exec sleep 100' &\n"                                                     \
    "trap - TERM\n"

static char *settings_for(const char *argv, const char *more)
{
    setenv("SHOP_TOKEN", TOKEN, 1);
    return text("workers = 1\ngrace = 100ms\n[tenant.shop]\ntoken = env:SHOP_TOKEN\ncommands = job\n"
                "[command.other]\nargv = /bin/true\n[command.job]\nargv = %s\n%s",
                argv, more);
}

static struct daemon *start_program(bool unprivileged, const char *argv, const char *more)
{
    struct daemon *daemon = daemon_prepare(database_new(), "%s", settings_for(argv, more));

    daemon->unprivileged = unprivileged;
    daemon_launch(daemon);
    daemon->token = TOKEN;
    return daemon;
}

static struct daemon *start_script(bool unprivileged, const char *script, const char *more)
{
    return start_program(unprivileged,
                         scratch_file("job", text("#!/bin/sh\ncd %s\n%s\n", scratch(""), script)), more);
}

static int runs(void)
{
    return occurrences(file_read(scratch("runs")), "\n");
}

static bool first_family_is_gone(void)
{
    int lock = open(scratch("family-0"), O_RDONLY | O_CLOEXEC);

    cr_assert_geq(lock, 0);
    bool gone = flock(lock, LOCK_EX | LOCK_NB) == 0;
    close(lock);
    return gone;
}

static struct daemon *start_family(bool unprivileged, const char *more)
{
    struct daemon *daemon = start_script(unprivileged, FAMILY "wait", more);

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    cr_assert_not(first_family_is_gone());
    return daemon;
}

/* The first child of that name. */
static pid_t child_named(pid_t parent, const char *name)
{
    struct pids children = process_children(parent);

    for (size_t i = 0; i < children.count; i++)
        if (same(file_read(text("/proc/%d/comm", children.items[i])), text("%s\n", name)))
            return children.items[i];
    cr_assert_fail("process %d has no child named %s", parent, name);
    return 0;
}

static int pipes_of(pid_t process)
{
    return occurrences(run_program(ARGS("ls", "-l", text("/proc/%d/fd", process)), NULL).out, "pipe:");
}

static struct reply *outcome_of(const struct daemon *daemon, const char *state)
{
    accept_task(daemon, JOB);
    return await_state(daemon, "a", state);
}

static void await_a_person(const struct daemon *daemon)
{
    struct reply *task;

    eventually(same(at(task = await_state(daemon, "a", "Unknown"), "/next_run_at"), ABSENT));
    assert_at(task, "/attempts/0/reason", "interrupted");
    cr_assert_eq(runs(), 1);
}

STORY_FOR_BOTH(command, the_payload_arrives_byte_for_byte)
{
    struct daemon *daemon = start_program(unprivileged, "/bin/cat", "");
    const char *payload = text("{ 'z': 1.10, 'a': '\\u0000$(id)%s' }", repeated("x", 900000));

    accept_task(daemon, "{'id': 'a', 'kind': 'command', 'command': 'job', 'payload': %s}", payload);
    cr_assert(same(at(await_state(daemon, "a", "Succeeded"), "/result"), quoted(payload)));
    assert_problem(submit(daemon, "{'id': 'b', 'kind': 'command', 'command': 'other'}"), 403, "not_allowed");
}

STORY_FOR_BOTH(command, it_inherits_no_variable)
{
    assert_at(outcome_of(start_program(unprivileged, "/usr/bin/env", ""), "Succeeded"), "/result",
              "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin\n"
              "LANG=C.UTF-8\nTASKWELL_ID=a\nTASKWELL_TENANT=shop\n");
}

STORY_FOR_BOTH(command, it_inherits_no_descriptor)
{
    /* The fourth is the folder that ls reads. */
    assert_at(outcome_of(start_program(unprivileged, "/bin/ls /proc/self/fd", ""), "Succeeded"), "/result",
              "0\n1\n2\n3\n");
}

STORY_FOR_BOTH(command, it_inherits_no_signal_handling)
{
    const char *status =
        at(outcome_of(start_program(unprivileged, "/bin/cat /proc/self/status", ""), "Succeeded"), "/result");

    assert_contains(status, "SigBlk:\t0000000000000000");
    cr_assert_eq(strtoull(strstr(status, "SigIgn:") + strlen("SigIgn:"), NULL, 16) & 0x7fffffff, 0);
}

STORY_FOR_BOTH(command, a_bad_exit_fails_with_the_tail_of_its_errors)
{
    struct reply *task = outcome_of(start_script(unprivileged, "seq 100000 >&2; exit 3", ""), "Failed");

    assert_at(task, "/error/code", "command_failed");
    assert_contains(at(task, "/error/message"), "exited with status 3");
    assert_contains(at(task, "/error/message"), "99999\n100000");
    cr_assert_lt(strlen(at(task, "/error/message")), COMMAND_MAX_ERRORS + 100);
}

STORY_FOR_BOTH(command, a_signal_is_told_from_an_exit_status)
{
    struct daemon *daemon =
        start_script(unprivileged, "[ $TASKWELL_ID = a ] && kill -TERM -$$; exit 143", "");

    assert_at(outcome_of(daemon, "Failed"), "/attempts/0/signal", "15");
    accept_task(daemon, "{'id': 'b', 'kind': 'command', 'command': 'job'}");
    assert_at(await_state(daemon, "b", "Failed"), "/attempts/0/status", "143");
}

STORY_FOR_BOTH(command, its_three_streams_can_be_opened_by_name)
{
    struct daemon *daemon =
        start_script(unprivileged, "cat /dev/stdin >/dev/stdout && echo x >/dev/stderr", "");

    accept_task(daemon, "{'id': 'a', 'kind': 'command', 'command': 'job', 'payload': 42}");
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "42");
}

STORY_FOR_BOTH(command, a_missing_program_is_not_started)
{
    struct reply *task = outcome_of(start_program(unprivileged, "no-such-program", ""), "Failed");

    assert_at(task, "/error/code", "not_started");
    assert_contains(at(task, "/error/message"), "no-such-program: No such file");
}

STORY_FOR_BOTH(command, a_file_that_is_no_program_is_not_handed_to_a_shell)
{
    struct daemon *daemon = start_script(unprivileged, "", "");

    scratch_file("job", text("echo ran >%s\n", scratch("runs")));
    assert_at(outcome_of(daemon, "Failed"), "/error/code", "not_started");
    cr_assert_eq(runs(), 0);
}

STORY_FOR_BOTH(command, long_output_is_cut)
{
    struct reply *task = outcome_of(start_script(unprivileged, "yes | head -c 3000000", ""), "Succeeded");

    cr_assert_eq(strlen(at(task, "/result")), COMMAND_MAX_RESULT);
    assert_at(task, "/attempts/0/reason", "output_truncated");
}

STORY_FOR_BOTH(command, endless_output_ends_it)
{
    assert_at(outcome_of(start_script(unprivileged, "yes >&2 & yes", ""), "Failed"), "/error/code",
              "too_large");
}

STORY_FOR_BOTH(command, its_own_end_ends_its_group)
{
    outcome_of(start_script(unprivileged, FAMILY "until [ -s runs ]; do sleep 0.01; done", ""), "Succeeded");
    eventually(first_family_is_gone());
}

STORY_FOR_BOTH(command, a_cancel_ends_its_group)
{
    struct daemon *daemon = start_family(unprivileged, "");

    assert_status(cancel(daemon, "a"), 200);
    await_state(daemon, "a", "Cancelled");
    eventually(first_family_is_gone());
}

STORY_FOR_BOTH(command, the_time_out_ends_its_group)
{
    struct reply *task = await_state(start_family(unprivileged, "timeout = 2s"), "a", "Failed");

    assert_at(task, "/error/code", "timed_out");
    eventually(first_family_is_gone());
}

/* The inner shell shows that the whole group is warned, and the outer one waits for it. */
#define TIDY                                                                                                 \
    "trap : TERM; sh -c 'trap \"echo tidied >>notes; exit\" TERM; echo run >>runs; sleep 100 & wait'; exit " \
    "0"

STORY_FOR_BOTH(command, it_may_tidy_up_and_is_cancelled_however_it_exits)
{
    struct daemon *daemon = start_script(unprivileged, TIDY, "");

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    assert_status(cancel(daemon, "a"), 200);
    await_state(daemon, "a", "Cancelled");
    cr_assert_str_eq(file_read(scratch("notes")), "tidied\n");
}

STORY(command, one_that_ignores_the_warning_is_killed_and_a_stop_waits_for_that)
{
    struct daemon *daemon = start_script(true, FAMILY "trap '' TERM; echo run >>runs; wait", "");

    accept_task(daemon, JOB);
    eventually(runs() == 2);
    daemon_stop(daemon);
    cr_assert(first_family_is_gone());
    daemon_launch(daemon);

    struct reply *task = await_state(daemon, "a", "Unknown");
    cr_assert_geq(strtol(at(task, "/attempts/0/duration_ms"), NULL, 10), COMMAND_NOTICE / MILLISECOND);
}

STORY(command, a_failed_run_is_repeated_by_the_schedule)
{
    struct reply *task =
        outcome_of(start_script(true, "echo run >>runs; echo busy >&2; [ $(wc -l <runs) = 3 ]",
                                "retry_schedule = 10ms, 10ms, 1h"),
                   "Succeeded");

    assert_at(task, "/attempts/1/message", "command \"job\" exited with status 1: busy");
    assert_at(task, "/attempts/2/status", "0");
    cr_assert_eq(runs(), 3);
}

STORY_FOR_BOTH(command, a_workers_death_ends_its_group_and_a_person_decides)
{
    struct daemon *daemon = start_family(unprivileged, "");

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

STORY_FOR_BOTH(command, the_masters_death_ends_its_group)
{
    struct daemon *daemon = start_family(unprivileged, "");

    daemon_kill(daemon);
    eventually(first_family_is_gone());
    daemon_launch(daemon);
    await_a_person(daemon);
}

STORY_FOR_BOTH(command, its_group_ends_when_nobody_is_left_to_end_it)
{
    struct daemon *daemon = start_family(unprivileged, "");

    daemon_freeze(daemon); /* so that neither process runs another instruction */
    daemon_kill(daemon);
    eventually(first_family_is_gone());
}

STORY_FOR_BOTH(command, a_stop_cuts_it_off_after_the_grace)
{
    struct daemon *daemon = start_family(unprivileged, "");

    daemon_stop(daemon);
    eventually(first_family_is_gone());
    daemon_launch(daemon);
    await_a_person(daemon);
}

STORY_FOR_BOTH(command, a_reload_lets_it_finish)
{
    struct daemon *daemon =
        start_script(unprivileged, "echo $$ >>runs\nuntil [ -e go ]; do sleep 0.02; done", "");

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    daemon_reload(daemon);
    throughout(300 * MILLISECOND, same(state_of(daemon, "a"), "Running"));
    scratch_file("go", "");
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(runs(), 1);
}

STORY_FOR_BOTH(command, an_idempotent_one_runs_again)
{
    struct daemon *daemon = start_family(unprivileged, "idempotent = yes");

    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    eventually(runs() == 2 && first_family_is_gone());
    scratch_file("job", "#!/bin/sh\necho done\n");
    daemon_stop(daemon);
    daemon_launch(daemon);
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "done\n");
}

STORY(command_under_root, one_that_is_cancelled_before_its_spawner_gets_to_it_never_runs)
{
    need_root();
    struct daemon *daemon = start_script(false, "echo run >>runs", "");
    pid_t spawner = child_named(daemon->pid, "taskwell-spawn");

    process_freeze(spawner);
    accept_task(daemon, JOB);
    await_state(daemon, "a", "Running");
    assert_status(cancel(daemon, "a"), 200);
    throughout(200 * MILLISECOND, runs() == 0);
    kill(spawner, SIGCONT);
    await_state(daemon, "a", "Cancelled");
    cr_assert_eq(runs(), 0);
}

STORY(command_under_root, one_that_its_spawner_never_got_to_is_run_by_the_next)
{
    need_root();
    struct daemon *daemon = start_script(false, "echo run >>runs", "");
    pid_t spawner = child_named(daemon->pid, "taskwell-spawn");
    pid_t worker = daemon_workers(daemon).items[0];
    int before = pipes_of(worker);

    process_freeze(spawner);
    accept_task(daemon, JOB);
    eventually(pipes_of(worker) > before); /* those of the run that it is asking for */
    kill(spawner, SIGKILL);
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(runs(), 1);
}

STORY(command_under_root, a_dead_spawner_cuts_off_no_run_and_is_replaced)
{
    need_root();
    struct daemon *daemon = start_script(false, "echo run >>runs\nuntil [ -e go ]; do sleep 0.02; done", "");

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    kill(child_named(daemon->pid, "taskwell-spawn"), SIGKILL);
    eventually(logged(daemon, "SPAWNER_DIED") == 1);
    accept_task(daemon, "{'id': 'b', 'kind': 'command', 'command': 'job'}");
    eventually(runs() == 2);
    scratch_file("go", "");
    await_state(daemon, "a", "Succeeded");
    await_state(daemon, "b", "Succeeded");
}

STORY_FOR_BOTH(command, its_keepers_death_ends_its_group)
{
    struct daemon *daemon =
        start_script(unprivileged, "exec 9>family-0; flock 9; sleep 100 & echo run >>runs; wait", "");

    accept_task(daemon, JOB);
    eventually(runs() == 1);
    pid_t parent = unprivileged ? child_named(holder_of(daemon, "a"), "bwrap")
                                : child_named(daemon->pid, "taskwell-spawn");
    kill(child_named(parent, "taskwell-keeper"), SIGKILL);
    assert_at(await_state(daemon, "a", "Failed"), "/attempts/0/signal", "9");
    eventually(first_family_is_gone());
}
