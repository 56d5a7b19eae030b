/* `taskwell work` against the real daemon. */
#include <fcntl.h>
#include <sys/stat.h>

#include "test/support/lossy.h"
#include "test/support/support.h"

#define JOB "'kind': 'job', 'queue': 'q'"
#define UNTIL_TOLD "echo $TASKWELL_ID >>runs; until [ -e go ]; do sleep 0.02; done; echo done"
#define UNTIL_WARNED "trap 'echo tidied >>notes; exit 0' TERM; echo $TASKWELL_ID >>runs; sleep 100 & wait"

static struct daemon *start_daemon(void)
{
    struct daemon *daemon = daemon_start("workers = 1");

    setenv("TASK_URL", daemon->url, 1);
    return daemon;
}

static pid_t start_worker(const char *flags, const char *script)
{
    scratch_file("job", text("#!/bin/sh\n%s\n", script));
    return process_start(
        ARGS("sh", "-c", text("cd %s; exec %s work q %s -- ./job", scratch(""), built("taskwell"), flags)),
        scratch("worker.log"));
}

static int runs(void)
{
    return occurrences(file_read(scratch("runs")), "\n");
}

static bool has_said(const char *words)
{
    return contains(file_read(scratch("worker.log")), words);
}

static void stop_worker(pid_t worker)
{
    kill(worker, SIGTERM);
    cr_assert_eq(process_wait(worker), 0, "%s", file_read(scratch("worker.log")));
}

STORY(work, the_program_gets_the_payload_and_our_variables_but_not_the_token)
{
    setenv("TASK_TOKEN", "work-test-token-0123456789", 1);
    setenv("COLOUR", "green", 1);

    struct daemon *daemon = daemon_start("workers = 1\n[tenant.shop]\ntoken = env:TASK_TOKEN");
    const char *payload = text("{ 'z': 1.10, 'n': 12345678901234567890, 'a': '%s' }", repeated("x", 50000));

    daemon->token = getenv("TASK_TOKEN");
    pid_t worker = start_worker(
        text("--url %s", daemon->url),
        "echo $TASKWELL_ID $TASKWELL_TENANT $TASKWELL_QUEUE $TASKWELL_ATTEMPT $COLOUR $TASK_TOKEN; cat");
    accept_task(daemon, "{'id': 'a', " JOB ", 'payload': %s}", payload);
    assert_at(await_state(daemon, "a", "Succeeded"), "/result",
              text("a shop q 1 green\n%s", quoted(payload)));
    stop_worker(worker);
    cr_assert(has_said("Succeeded  a\n"));
}

STORY(work, a_failure_follows_the_jobs_schedule_and_long_output_is_cut)
{
    struct daemon *daemon = start_daemon();
    pid_t worker = start_worker("", "[ $TASKWELL_ID = long ] && exec head -c 2000000 /dev/zero\n"
                                    "echo busy $TASKWELL_ATTEMPT >&2; exit 3");

    accept_task(daemon, "{'id': 'a', " JOB ", 'retry_schedule': ['10ms']}");
    assert_at(await_state(daemon, "a", "Failed"), "/error/message",
              "the program exited with status 3: busy 2");
    cr_assert(has_said("busy 1\n"));
    accept_task(daemon, "{'id': 'long', " JOB "}");
    assert_at(await_state(daemon, "long", "Succeeded"), "/progress/output_truncated", "true");
    stop_worker(worker);
}

STORY(work, a_run_that_timed_out_is_repeated_only_if_idempotent)
{
    struct daemon *daemon = start_daemon();
    pid_t worker = start_worker("--timeout 100ms --concurrency 2", "sleep 100");

    accept_task(daemon, "{'id': 'once', " JOB ", 'retry_schedule': ['10ms']}");
    accept_task(daemon, "{'id': 'twice', " JOB ", 'retry_schedule': ['10ms'], 'idempotent': true}");
    cr_assert_eq(count_at(await_state(daemon, "once", "Failed"), "/attempts"), 1);
    cr_assert_eq(count_at(await_state(daemon, "twice", "Failed"), "/attempts"), 2);
    stop_worker(worker);
}

STORY(work, it_renews_leases_and_on_sigterm_finishes_what_it_has)
{
    struct daemon *daemon = start_daemon();

    queue_tasks(daemon, "j", 3, JOB);
    pid_t worker = start_worker("--concurrency 2 --lease 2s", UNTIL_TOLD);
    eventually(runs() == 2);
    kill(worker, SIGTERM);
    eventually(has_said("stopping"));
    throughout(3 * SECOND, rows_where(daemon->database, "state = 'Running'") == 2);
    scratch_file("go", "");
    cr_assert_eq(process_wait(worker), 0);
    cr_assert_eq(rows_where(daemon->database, "state = 'Succeeded'"), 2);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 1);
}

STORY(work, a_cancel_reaches_the_program_and_so_does_a_second_signal)
{
    struct daemon *daemon = start_daemon();
    pid_t worker = start_worker("--lease 2s", UNTIL_WARNED);

    accept_task(daemon, "{'id': 'a', " JOB "}");
    eventually(runs() == 1);
    assert_status(cancel(daemon, "a"), 200);
    await_state(daemon, "a", "Cancelled");
    cr_assert_str_eq(file_read(scratch("notes")), "tidied\n");

    accept_task(daemon, "{'id': 'b', " JOB "}");
    eventually(runs() == 2);
    eventually(kill(worker, SIGINT) == 0 && has_said("cutting off job \"b\""));
    cr_assert_eq(process_wait(worker), 5);
    assert_at(await_state(daemon, "b", "Unknown"), "/reason", "lease_lapsed");
}

STORY(work, a_run_whose_lease_went_to_another_is_ended)
{
    struct daemon *daemon = start_daemon();
    pid_t worker = start_worker("--lease 1s", UNTIL_WARNED);

    accept_task(daemon, "{'id': 'a', " JOB ", 'idempotent': true, 'retry_schedule': ['1ms']}");
    eventually(runs() == 1);
    process_freeze(worker);
    eventually(count_at(post(daemon, "/queues/q/take", "{}"), "/jobs") == 1);
    kill(worker, SIGCONT);
    eventually(file_exists(scratch("notes")));
    stop_worker(worker);
    cr_assert_str_eq(state_of(daemon, "a"), "Running");
}

STORY(work, it_keeps_a_result_until_the_daemon_is_back)
{
    struct daemon *daemon = start_daemon();
    pid_t worker = start_worker("", UNTIL_TOLD);

    accept_task(daemon, "{'id': 'a', " JOB "}");
    eventually(runs() == 1);
    daemon_kill(daemon);
    scratch_file("go", "");
    eventually(has_said("trying again"));
    daemon_launch(daemon);
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "done\n");
    accept_task(daemon, "{'id': 'b', " JOB "}");
    await_state(daemon, "b", "Succeeded");
    cr_assert_eq(runs(), 2);
    stop_worker(worker);
}

STORY(work, lost_replies_neither_strand_nor_repeat_a_job)
{
    struct daemon *daemon = start_daemon();

    queue_tasks(daemon, "j", 4, JOB);
    pid_t worker = start_worker(text("--concurrency 3 --url %s", lossy_url(daemon)), "echo run >>runs");
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 4);
    stop_worker(worker);
    cr_assert_eq(runs(), 4);
}

STORY(work, once_stopping_it_asks_for_no_new_job)
{
    struct mock *daemon = lossy_first_take();

    assert_stop_only_repeats(daemon, start_worker(text("--url %s", daemon->url), ""));
}

STORY(work, a_report_that_is_refused_spoils_no_other)
{
    struct daemon *daemon = start_daemon();

    queue_tasks(daemon, "j", 3, JOB);
    pid_t worker = start_worker(text("--concurrency 3 --url %s", lossy_url(daemon)),
                                "[ $TASKWELL_ID = j2 ] && seq 20000 || echo small");
    assert_contains(at(await_state(daemon, "j2", "Succeeded"), "/progress"), "result_dropped");
    assert_at(await_state(daemon, "j1", "Succeeded"), "/result", "small\n");
    assert_at(await_state(daemon, "j3", "Succeeded"), "/result", "small\n");
    stop_worker(worker);
}

STORY(work, it_goes_on_while_nobody_reads_its_output)
{
    struct daemon *daemon = start_daemon();

    cr_assert_eq(mkfifo(scratch("pipe"), 0600), 0);
    int reader = open(scratch("pipe"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    pid_t worker = start_worker(">pipe 2>&1", "head -c 20000000 /dev/zero >&2");

    queue_tasks(daemon, "j", 2, JOB);
    await_state(daemon, "j1", "Succeeded");
    await_state(daemon, "j2", "Succeeded");
    stop_worker(worker);
    close(reader);
}

STORY(work, a_program_that_cannot_start_does_not_fail_the_whole_queue)
{
    struct daemon *daemon = start_daemon();

    queue_tasks(daemon, "j", 5, JOB);
    assert_exit(taskwell("work", "q", "--", "no-such-program"), 2);
    cr_assert_eq(process_wait(start_worker("", "rm job")), 1);
    cr_assert_eq(rows_where(daemon->database, "state = 'Failed'"), 1);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 3);
}

STORY(work, bad_arguments_and_a_wrong_token_end_it_at_once)
{
    setenv("SHOP_TOKEN", "work-test-token-0123456789", 1);
    setenv("TASK_URL", daemon_start("workers = 1\n[tenant.shop]\ntoken = env:SHOP_TOKEN")->url, 1);
    assert_exit(taskwell("work", "q"), 2);
    assert_exit(taskwell("work", "a/b", "--", "true"), 2);
    assert_exit(taskwell("work", "q", "--concurrency", "0", "--", "true"), 2);
    assert_exit(taskwell("work", "q", "--lease", "2h", "--", "true"), 2);

    struct outcome refused = taskwell("work", "q", "--", "true", "--help");
    assert_exit(refused, 1);
    assert_contains(refused.err, "TASK_TOKEN");
}
