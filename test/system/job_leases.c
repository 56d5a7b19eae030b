/* Silence is doubt, and only time in which a report could have been taken counts as silence. */
#include "test/support/dump.h"
#include "test/support/fake_clock.h"
#include "test/support/jobs.h"
#include "test/support/orders.h"

#define IDEMPOTENT JOB ", 'idempotent': true"

STORY(job_leases, a_late_report_settles_a_job_in_doubt_and_is_refused_once_another_holds_it)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "once", 3, JOB);
    accept_task(daemon, "{'id': 'again', " IDEMPOTENT ", 'retry_schedule': [0]}");
    struct reply *frozen = take(daemon, "{'max': 4, 'lease': '1s'}");
    const char *again = take_job(daemon, "again", NULL);
    assert_problem(report(daemon, "again", at(frozen, "/jobs/3/token"), SUCCEEDED), 409, "lease_lost");

    struct reply *doubtful = await_state(daemon, "once1", "Unknown");
    assert_at(doubtful, "/reason", "lease_lapsed");
    assert_at(doubtful, "/attempts/0/reason", "lease_lapsed");
    assert_at(doubtful, "/next_run_at", ABSENT);
    cr_assert_eq(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks"), 3);
    assert_status(report(daemon, "once1", at(frozen, "/jobs/0/token"), SUCCEEDED ", 'result': 'late'"), 200);
    assert_at(get(daemon, "/tasks/once1"), "/result", "late");

    assert_status(report(daemon, "once2", at(frozen, "/jobs/1/token"), RUNNING), 200);
    struct reply *revived = get(daemon, "/tasks?state=Running&queue=q");
    cr_assert_eq(count_at(revived, "/tasks"), 2, "%s", revived->body);
    assert_status(report(daemon, "once2", at(frozen, "/jobs/1/token"), FAILED), 200);
    cr_assert_eq(count_at(await_state(daemon, "once2", "Failed"), "/attempts"), 1);

    assert_problem(resolve(daemon, "once3", "{'action': 'resend'}"), 409, "unsafe");
    assert_status(resolve(daemon, "once3", "{'action': 'resend', 'force': true, 'attempt': 1}"), 200);
    assert_problem(report(daemon, "once3", at(frozen, "/jobs/2/token"), SUCCEEDED), 409, "lease_lost");
    assert_at(take(daemon, NULL), "/jobs/0/attempt", "2");

    assert_status(report(daemon, "again", again, RUNNING), 200);
    end_leases(daemon->database);
    await_state(daemon, "again", "Unknown");
    assert_at(resolve(daemon, "again", "{'action': 'confirm', 'reference': 'seen'}"), "/result", "seen");
}

STORY(job_leases, renewals_keep_a_job_and_a_late_report_keeps_it_from_its_retry)
{
    struct daemon *daemon = daemon_start("workers = 2");

    accept_task(daemon, "{'id': 'a', " IDEMPOTENT "}");
    const char *token = take_job(daemon, "a", "{'lease': '2s'}");
    throughout(2500 * MILLISECOND, report(daemon, "a", token, RUNNING)->status == 200);
    cr_assert_eq(starts_of(daemon->database, "a"), 1);
    assert_sql(daemon->database, "0", "SELECT fence FROM taskwell.task");

    end_leases(daemon->database);
    assert_at(await_state(daemon, "a", "Queued"), "/reason", "lease_lapsed");
    assert_status(report(daemon, "a", token, SUCCEEDED), 200);
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.waiting");
}

STORY(job_leases, a_deadline_leaves_a_lapsed_job_in_doubt_and_starts_no_refund)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'lapsed', " IDEMPOTENT ", 'retry_schedule': ['1m'], 'deadline': '1h'}");
    accept_task(daemon, "{'id': 'resent', " IDEMPOTENT ", 'retry_schedule': [], 'deadline': '1h'}");
    accept_task(daemon, "{'id': 'failed', " IDEMPOTENT ", 'retry_schedule': ['1m'], 'deadline': '1h'}");
    accept_task(daemon, "{'id': 'refund', 'text': 'x', 'after': {'lapsed': 'failed'}}");
    struct reply *taken = take(daemon, "{'max': 3}");
    assert_status(report(daemon, "failed", at(taken, "/jobs/2/token"), FAILED), 200);
    end_leases(daemon->database);
    await_state(daemon, "resent", "Unknown");
    assert_at(resolve(daemon, "resent", "{'action': 'resend'}"), "/state", "Queued");

    sql(daemon->database, "WITH moved AS (UPDATE taskwell.task SET deadline = now() WHERE kind = 'job') "
                          "UPDATE taskwell.expiry SET deadline = now()");
    assert_at(await_state(daemon, "failed", "Failed"), "/error/code", "expired");
    assert_at(await_state(daemon, "lapsed", "Unknown"), "/reason", "lease_lapsed");
    cr_assert_eq(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks"), 2);
    assert_status(report(daemon, "lapsed", at(taken, "/jobs/0/token"), SUCCEEDED), 200);
    assert_at(await_state(daemon, "refund", "Cancelled"), "/error/code", "skipped");
}

static void assert_still_held(const struct daemon *daemon, const char *token)
{
    int64_t elapsed;

    eventually(get(daemon, "/readyz")->status == 200);
    elapsed = sql_number(daemon->database, "SELECT elapsed_us FROM taskwell.lease_clock");
    eventually(sql_number(daemon->database, "SELECT elapsed_us FROM taskwell.lease_clock") > elapsed);
    assert_sql(daemon->database, "t", "SELECT ends_us > elapsed_us FROM taskwell.held, taskwell.lease_clock");
    eventually(report(daemon, "a", token, RUNNING)->status == 200);
    assert_sql(daemon->database, "0", "SELECT fence FROM taskwell.task");
}

STORY(job_leases, an_outage_of_the_daemon_lapses_nothing)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', " JOB "}");
    const char *token = take_job(daemon, "a", "{'lease': '3s'}");
    daemon_kill(daemon);
    throughout(3200 * MILLISECOND, same(row_state(daemon->database, "a"), "Running"));
    daemon_launch(daemon);
    assert_still_held(daemon, token);
}

STORY(job_leases, an_outage_of_the_database_lapses_nothing)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    accept_task(daemon, "{'id': 'a', " JOB "}");
    const char *token = take_job(daemon, "a", "{'lease': '3s'}");
    proxy_set_down(proxy, true);
    throughout(3200 * MILLISECOND, report(daemon, "a", token, RUNNING)->status == 503);
    proxy_set_down(proxy, false);
    assert_still_held(daemon, token);
}

STORY(job_leases, a_step_of_the_clock_neither_ends_a_lease_nor_keeps_it_for_ever)
{
    struct fake_clock *clock = fake_clock_new();
    struct daemon *daemon = daemon_prepare(database_on(fake_clock_start_postgres(clock)), "workers = 1");

    fake_clock_launch(clock, daemon);
    queue_tasks(daemon, "b", 1, JOB ", 'priority': -1");
    accept_task(daemon, "{'id': 'a', " JOB "}");
    const char *token = take_job(daemon, "a", NULL);
    fake_clock_step(clock, 2);
    throughout(SECOND, same(row_state(daemon->database, "a"), "Running"));
    take_job(daemon, "b1", "{'lease': '1s'}");
    fake_clock_step(clock, -5);
    await_state(daemon, "b1", "Unknown");
    cr_assert_str_eq(row_state(daemon->database, "a"), "Running");
    assert_status(report(daemon, "a", token, SUCCEEDED), 200);
}

STORY(job_leases, after_a_restore_only_idempotent_jobs_go_on)
{
    static const char *const held[] = { "held", "waiting", "failed~retry" };
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'failed', " JOB "}");
    accept_task(daemon, "{'id': 'safe-failed', " IDEMPOTENT "}");
    report(daemon, "failed", take_job(daemon, "failed", NULL), FAILED);
    report(daemon, "safe-failed", take_job(daemon, "safe-failed", NULL), FAILED ", 'retry': false");
    accept_task(daemon, "{'id': 'held', " JOB ", 'retry_schedule': [0]}");
    accept_task(daemon, "{'id': 'safe-held', " IDEMPOTENT "}");
    accept_task(daemon, "{'id': 'waiting', " JOB "}");
    accept_task(daemon, "{'id': 'safe-waiting', " IDEMPOTENT ", 'payload': '\\u0000'}");
    const char *token = take_job(daemon, "held", "{'id': 't'}"), *safe = take_job(daemon, "safe-held", NULL);
    const char *dump = dump_take(daemon->database);
    daemon_stop(daemon);
    dump_restore(dump, daemon->database, NULL);
    daemon_launch(daemon);

    assert_at(post(daemon, "/tasks/failed/retry", NULL), "/state", "Unknown");
    take_job(daemon, "safe-waiting", "{'max': 9, 'id': 't'}");
    assert_status(post(daemon, "/tasks/safe-failed/retry", NULL), 202);
    take_job(daemon, "safe-failed~retry", "{'max': 9}");
    assert_problem(report(daemon, "held", token, FAILED), 409, "lease_lost");
    assert_status(report(daemon, "safe-held", safe, SUCCEEDED), 200);
    eventually(count_at(get(daemon, "/tasks?needs_person=true"), "/tasks") == COUNT_OF(held));
    assert_at(get(daemon, "/tasks/held"), "/attempts/0/reason", "restored");
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        assert_at(get(daemon, "/tasks/%s", held[i]), "/reason", "restored");
        assert_problem(resolve(daemon, held[i], "{'action': 'resend'}"), 409, "unsafe");
        assert_status(resolve(daemon, held[i], "{'action': 'resend', 'force': true}"), 200);
        assert_status(report(daemon, held[i], take_job(daemon, held[i], NULL), SUCCEEDED), 200);
    }
}

STORY(job_leases, an_overloaded_daemon_still_takes_reports)
{
    struct daemon *daemon = daemon_start("workers = 1\ndb_queue = 16");
    int blocked[16];

    queue_tasks(daemon, "j", 2, JOB);
    const char *token = take_job(daemon, "j1", NULL);
    struct database *locker = lock_task(daemon->database, "j2");
    for (size_t i = 0; i < COUNT_OF(blocked); i++)
        blocked[i] = http_begin(daemon, .method = "POST", .path = "/tasks/j2/cancel");
    eventually(same(at(get(daemon, "/queues"), "/code"), "overloaded"));
    assert_status(report(daemon, "j1", token, RUNNING), 200);
    sql(locker, "COMMIT");
    for (size_t i = 0; i < COUNT_OF(blocked); i++)
        http_finish(blocked[i]);
}

STORY(job_leases, a_locked_job_holds_up_neither_the_reports_nor_the_lapses_of_others)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 3, JOB);
    const char *locked = take_job(daemon, "j1", NULL), *other = take_job(daemon, "j2", NULL);
    take_job(daemon, "j3", NULL);
    struct database *locker = lock_task(daemon->database, "j1");
    struct reply *reply = post(daemon, "/queues/q/report",
                               text("{'reports': [{'id': 'j1', 'token': '%s', " SUCCEEDED "},"
                                    " {'id': 'j2', 'token': '%s', " SUCCEEDED "}]}",
                                    locked, other));
    assert_at(reply, "/results/0/status", "503");
    assert_at(reply, "/results/1/status", "200");
    assert_status(report(daemon, "j1", locked, RUNNING), 200);

    end_leases(daemon->database);
    await_state(daemon, "j3", "Unknown");
    sql(locker, "COMMIT");
    assert_status(report(daemon, "j1", locked, SUCCEEDED), 200);
}

STORY(job_leases, many_renewals_of_one_job_leave_the_last_progress_and_read_no_draft)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *list = "";

    accept_task(daemon, "{'id': 'a', " JOB "}");
    const char *token = take_job(daemon, "a", NULL);
    for (int i = 0; i < 20; i++)
        list = text("%s{'id': 'a', 'token': '%s', " RUNNING ", 'progress': %d}, ", list, token, i);
    struct reply *reply = post(daemon, "/queues/q/report",
                               text("{'reports': [%s{'id': 'a', 'token': '%s', " RUNNING "}]}", list, token));
    cr_assert_eq(occurrences(reply->body, "\"status\":200"), 21, "%s", reply->body);
    assert_at(get(daemon, "/tasks/a"), "/progress", "19");
    assert_sql(daemon->database, "0",
               "SELECT length(draft) FROM taskwell.read_jobs('{a}', '{default}', '{1}', 100)");
}
