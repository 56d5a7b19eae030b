/* A user's worker takes jobs and reports on them. */
#include "test/support/jobs.h"

#include "test/support/flows.h"

#define TRACE "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

STORY(jobs, one_is_taken_renewed_and_finished_without_a_slot)
{
    struct daemon *daemon = daemon_start("workers = 2\nmax_active = 1");

    occupy_slot(daemon, "slot");
    accept_task(daemon, "{'id': 'a', " JOB
                        ", 'payload': {'n': 1.10}, 'labels': {'k': 'v'}, 'traceparent': '" TRACE "'}");
    int waiter = http_begin(daemon, .path = "/tasks/a", .headers = "Prefer: wait=18");
    struct reply *taken = take(daemon, "{'worker': 'w1', 'max': 5}");
    const char *token = at(taken, "/jobs/0/token");
    assert_at(taken, "/jobs/0/payload", "{\"n\": 1.10}");
    assert_at(taken, "/jobs/0/labels/k", "v");
    assert_at(taken, "/jobs/0/traceparent", TRACE);
    assert_at(taken, "/jobs/0/attempt", "1");
    assert_at(take(daemon, NULL), "/jobs", "[]");

    assert_at(report(daemon, "a", token, RUNNING ", 'progress': {'done': [1]}"), "/cancel_requested",
              "false");
    assert_status(report(daemon, "a", token, RUNNING), 200);
    struct reply *running = get(daemon, "/tasks?state=Running&kind=job");
    assert_at(running, "/tasks/0/progress/done/0", "1");
    assert_at(running, "/tasks/0/worker", "w1");
    cr_assert_geq(strcmp(at(running, "/tasks/0/lease_ends_at"), at(running, "/tasks/0/created_at")), 0);
    assert_at(get(daemon, "/tasks?state=Queued"), "/tasks", "[]");
    cr_assert_eq(rows_where(daemon->database, "id = 'a' AND state = 'Running' AND started_at IS NOT NULL"),
                 1);

    assert_status(report(daemon, "a", token, SUCCEEDED ", 'result': 'ok'"), 200);
    struct reply *done = http_finish(waiter);
    assert_at(done, "/result", "ok");
    assert_at(done, "/attempts/0/worker", "w1");
    assert_status(report(daemon, "a", token, SUCCEEDED ", 'result': 'ok'"), 200);
    assert_problem(report(daemon, "a", token, SUCCEEDED ", 'result': 'other'"), 409, "lease_lost");
    assert_problem(report(daemon, "a", token, RUNNING), 409, "lease_lost");
    cr_assert_str_eq(get(daemon, "/tasks/a")->body, done->body);
    eventually(finals_of(daemon, "a") == 1);
}

STORY(jobs, a_success_ends_one_alike_whether_or_not_it_is_read_first)
{
    static const char *const records =
        "SELECT count(DISTINCT (state, result, fence, runs, reason, doubtful, started_at IS NULL, "
        "progress::jsonb #- '{run,token}' #- '{run,at}' #- '{run,took}' #- '{run,lease}')) "
        "FROM taskwell.task";
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 2, JOB);
    const char *unread = take_job(daemon, "j1", "{'worker': 'w'}");
    const char *two = text("'id': 'j2', 'token': '%s'", take_job(daemon, "j2", "{'worker': 'w'}"));
    assert_status(report(daemon, "j1", unread, RUNNING ", 'progress': [1]"), 200);
    cancel(daemon, "j1");
    struct reply *elsewhere =
        post(daemon, "/queues/r/report", text("{'reports': [{%s, " SUCCEEDED "}]}", two));
    assert_at(elsewhere, "/results/0/status", "404");
    assert_problem(report(daemon, "j2", unread, SUCCEEDED), 409, "lease_lost");

    assert_at(report(daemon, "j1", unread, SUCCEEDED ", 'result': 'ok'"), "/cancel_requested", "true");
    assert_status(report(daemon, "j1", unread, SUCCEEDED ", 'result': 'ok'"), 200);
    post(daemon, "/queues/q/report",
         text("{'reports': [7, {%s, " SUCCEEDED ", 'result': 'ok', 'progress': [1]}]}", two));
    assert_sql(daemon->database, "1", "%s", records);
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.held");

    const char *request_id = sql(daemon->database, "SELECT request_id FROM taskwell.task WHERE id = 'j1'");
    eventually(finals_of(daemon, "j1") == 1);
    assert_contains(daemon_log(daemon), text("id=j1 state=Succeeded request_id=%s ", request_id));
}

STORY(jobs, they_come_by_priority_then_age_and_only_when_due)
{
    struct daemon *daemon = daemon_start("workers = 2");

    queue_tasks(daemon, "n", 2, JOB);
    accept_task(daemon, "{'id': 'later', " JOB ", 'priority': 100, 'delay': '1h'}");
    accept_task(daemon, "{'id': 'low', " JOB ", 'priority': -100}");
    accept_task(daemon, "{'id': 'elsewhere', 'kind': 'job', 'queue': 'r'}");
    submit_by_sql(daemon->database, "{'id': 'high', " JOB ", 'priority': 5}");
    struct reply *first = take(daemon, "{'max': 2}"), *second = take(daemon, "{'max': 1000}");
    assert_at(first, "/jobs/0/id", "high");
    assert_at(first, "/jobs/1/id", "n1");
    assert_at(second, "/jobs/0/id", "n2");
    assert_at(second, "/jobs/1/id", "low");
    cr_assert_eq(count_at(second, "/jobs"), 2);
}

STORY(jobs, a_failure_is_retried_by_its_schedule)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', " JOB ", 'retry_schedule': [0, '50ms']}");
    const char *first = take_job(daemon, "a", NULL);
    assert_status(report(daemon, "a", first, FAILED ", 'message': 'one'"), 200);
    assert_at(get(daemon, "/tasks/a"), "/reason", "job_failed");
    assert_status(report(daemon, "a", first, FAILED ", 'message': 'one'"), 200);
    const char *second = take_job(daemon, "a", NULL);
    assert_problem(report(daemon, "a", first, SUCCEEDED), 409, "lease_lost");
    assert_status(report(daemon, "a", second, FAILED), 200);
    struct reply *third = http_finish(take_begin(daemon, NULL));
    assert_at(third, "/jobs/0/attempt", "3");
    assert_status(report(daemon, "a", at(third, "/jobs/0/token"), FAILED ", 'message': 'three'"), 200);

    struct reply *failed = await_state(daemon, "a", "Failed");
    assert_at(failed, "/error/code", "job_failed");
    assert_at(failed, "/error/message", "three");
    assert_at(failed, "/attempts/0/message", "one");
    cr_assert_eq(count_at(failed, "/attempts"), 3);
    assert_status(post(daemon, "/tasks/a/retry", NULL), 202);
    take_job(daemon, "a~retry", NULL);
}

STORY(jobs, a_cancel_ends_one_that_waits_and_is_shown_to_the_holder_of_one_that_runs)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 3, JOB ", 'idempotent': true");
    const char *first = take_job(daemon, "j1", NULL), *second = take_job(daemon, "j2", NULL);
    assert_at(cancel(daemon, "j3"), "/state", "Cancelled");
    assert_at(cancel(daemon, "j1"), "/state", "Running");
    assert_at(report(daemon, "j1", first, RUNNING), "/cancel_requested", "true");
    assert_status(report(daemon, "j1", first, "'state': 'Cancelled'"), 200);
    await_state(daemon, "j1", "Cancelled");

    cancel(daemon, "j2");
    assert_status(report(daemon, "j2", second, FAILED), 200);
    await_state(daemon, "j2", "Cancelled");
    assert_at(take(daemon, NULL), "/jobs", "[]");
}

STORY(jobs, a_paused_queue_gives_nothing_until_it_is_resumed_anywhere)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct daemon *other = daemon_start_on(daemon->database, "workers = 1");

    assert_at(post(other, "/queues/q/pause", NULL), "/paused", "true");
    accept_task(daemon, "{'id': 'a', " JOB "}");
    int waiter = take_begin(daemon, "{'id': 't'}");
    await_waiting_takes(daemon->database, 1);
    assert_at(get(daemon, "/queues"), "/queues/0/paused", "true");
    cr_assert_not(socket_is_readable(waiter, 100 * MILLISECOND));
    assert_at(post(other, "/queues/q/resume", NULL), "/paused", "false");
    cr_assert(socket_is_readable(waiter, 5 * SECOND));
    assert_at(http_finish(waiter), "/jobs/0/id", "a");
}

STORY(jobs, queues_are_counted_and_need_no_settings)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 4, JOB);
    accept_task(daemon, "{'id': 'later', " JOB ", 'delay': '1h'}");
    take_job(daemon, "j1", "{'worker': 'gone'}");
    end_leases(daemon->database);
    await_state(daemon, "j1", "Unknown");
    take_job(daemon, "j2", "{'worker': 'busy'}");
    assert_status(post(daemon, "/queues/empty/take", NULL), 200);

    struct reply *queues = get(daemon, "/queues");
    assert_at(queues, "/queues/0/workers/0/name", "unnamed");
    assert_contains(queues->body,
                    quoted("'name':'q','paused':false,'queued':3,'ready':2,'running':1,'unknown':1,"));
    cr_assert_gt(number_at(queues, "/queues/1/oldest_age_ms"), 0);
    assert_at(queues, "/queues/1/workers/0/name", "busy");
    assert_at(queues, "/queues/1/workers/0/running", "1");
    assert_at(queues, "/queues/1/workers/1/running", "0");

    const char *summary = get(daemon, "/summary")->body;
    cr_assert_eq(occurrences(summary, quoted("'queue':'q'")), 3, "%s", summary);
    cr_assert_eq(occurrences(summary, quoted("'needs_person':1")), 1, "%s", summary);
    cr_assert_not(contains(summary, "configured"), "%s", summary);
    eventually(contains(get(daemon, "/metrics")->body,
                        quoted("taskwell_queue_jobs{tenant='default',queue='q',state='running'} 1\n")));
    assert_contains(get(daemon, "/metrics")->body,
                    quoted("taskwell_outcomes_total{kind='job',outcome='unknown'} 1\n"));
    cr_assert_eq(logged(daemon, "NOT_CONFIGURED"), 0);
}

STORY(jobs, any_number_of_queues_and_workers_gives_bounded_answers)
{
    struct daemon *daemon = daemon_start("workers = 1");

    sql(daemon->database,
        "INSERT INTO taskwell.taker SELECT 'default', 'q' || n, 'w', now() FROM generate_series(1, 1200) n;"
        "INSERT INTO taskwell.taker SELECT 'default', 'a', 'w' || n, now() FROM generate_series(1, 300) n");
    struct reply *queues = get(daemon, "/queues");
    cr_assert_eq(count_at(queues, "/queues"), 1000);
    cr_assert_eq(count_at(queues, "/queues/0/workers"), 100);
    assert_at(queues, "/complete", "false");
    eventually(occurrences(get(daemon, "/metrics")->body, "\ntaskwell_queue_workers{") == 100);
}

STORY(jobs, they_follow_flows)
{
    struct daemon *daemon = daemon_start("workers = 2");

    accept_task(daemon, "{'id': 'a', " JOB ", 'sequence': 's'}");
    accept_task(daemon,
                "{'id': 'b', " JOB ", 'after': ['a'], 'payload': {'of': null}, 'fill': {'/of': 'a'}}");
    submit_by_sql(daemon->database, "{'id': 'c', " JOB ", 'sequence': 's', 'priority': -1}");
    accept_task(daemon, "{'id': 'd', " JOB ", 'after': ['c'], 'payload': [0], 'fill': {'/0': 'c'}}");
    assert_status(report(daemon, "a", take_job(daemon, "a", "{'max': 9}"), SUCCEEDED ", 'result': 'r'"), 200);
    await_reviews(daemon->database);

    struct reply *second = take(daemon, NULL);
    assert_at(second, "/jobs/0/payload/of", "r");
    assert_at(second, "/jobs/0/inputs/a", "r");
    assert_status(report(daemon, "c", take_job(daemon, "c", NULL), SUCCEEDED), 200);
    eventually(same(at(take(daemon, NULL), "/jobs"), "[]") && same(state_of(daemon, "d"), "Failed"));
    assert_at(get(daemon, "/tasks/d"), "/error/code", "invalid_task");
}

STORY(jobs, none_is_taken_past_its_deadline_but_a_run_goes_on)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 3, JOB ", 'deadline': '1h'");
    const char *token = take_job(daemon, "j1", NULL);
    sql(daemon->database, "UPDATE taskwell.task SET deadline = now() WHERE id IN ('j1', 'j2')");
    take_job(daemon, "j3", NULL);
    assert_status(report(daemon, "j1", token, SUCCEEDED), 200);
    await_state(daemon, "j1", "Succeeded");

    accept_task(daemon, "{'id': 'brief', 'kind': 'job', 'queue': 'r', 'deadline': '50ms'}");
    await_expired(daemon, "brief");
}

STORY(jobs, a_bad_draft_from_sql_fails_though_nobody_takes_it)
{
    static const char *const drafts[] = {
        JOB ", 'idempotent': 'yes'",
        JOB ", 'text': 'x'",
        JOB ", 'notify': 'nobody'",
        JOB ", 'retry_schedule': 5, 'delay': '1h'",
        "'kind': 'job'",
        "'kind': 'job', 'queue': 'a b\\n'",
    };
    struct daemon *daemon = daemon_start("workers = 1");

    submit_by_sql(daemon->database, "{'id': 'good', " JOB "}");
    sql(daemon->database, "SELECT taskwell.submit('%s', 'nobody')", quoted("{'id': 'stray', " JOB "}"));
    for (size_t i = 0; i < COUNT_OF(drafts); i++)
        submit_by_sql(daemon->database, "{'id': 'bad%zu', %s}", i, drafts[i]);
    eventually(rows_where(daemon->database, "kind = 'job' AND error_code = 'invalid_task'") ==
               COUNT_OF(drafts) + 1);
    eventually(sql_number(daemon->database, "SELECT count(*) FROM taskwell.unchecked") == 0);

    /* Nor is it handed out if a take comes first. */
    sql(daemon->database, "BEGIN");
    submit_by_sql(daemon->database, "{'id': 'quick', " JOB ", 'notify': 'nobody', 'priority': 1}");
    sql(daemon->database, "DELETE FROM taskwell.unchecked; COMMIT");
    take_job(daemon, "good", "{'id': 't'}");
    assert_at(await_state(daemon, "quick", "Failed"), "/error/code", "invalid_task");
}

STORY(jobs, no_tenant_can_take_see_or_report_those_of_another)
{
    setenv("ANN", "ann-0123456789abcdef0123", 1);
    setenv("BOB", "bob-0123456789abcdef0123", 1);
    struct daemon *ann =
        daemon_start("workers = 1\n[tenant.ann]\ntoken = env:ANN\n[tenant.bob]\ntoken = env:BOB");
    struct daemon bob = *ann;

    ann->token = getenv("ANN");
    bob.token = getenv("BOB");
    queue_tasks(ann, "j", 2, JOB);
    assert_status(post(&bob, "/queues/q/pause", NULL), 200);
    const char *token = take_job(ann, "j1", "{'id': 'same', 'worker': 'anns'}");
    assert_status(post(&bob, "/queues/q/resume", NULL), 200);
    assert_at(get(&bob, "/queues"), "/queues", "[]");
    assert_at(take(&bob, "{'id': 'same'}"), "/jobs", "[]");
    assert_problem(report(&bob, "j1", token, SUCCEEDED), 404, "not_found");
    assert_problem(post(&bob, "/queues/q/take?tenant=ann", NULL), 403, "not_allowed");
    cr_assert_not(contains(get(&bob, "/queues")->body, "anns"));

    accept_task(&bob, "{'id': 'j1', " JOB "}");
    take_job(&bob, "j1", NULL);
    assert_problem(report(&bob, "j1", token, SUCCEEDED), 409, "lease_lost");
    assert_status(report(ann, "j1", token, SUCCEEDED), 200);
    cr_assert_str_eq(state_of(&bob, "j1"), "Running");
}

STORY(jobs, each_bad_report_gets_its_own_error_and_spoils_no_neighbour)
{
    struct daemon *daemon = daemon_start("workers = 1");

    queue_tasks(daemon, "j", 2, JOB);
    accept_task(daemon, "{'id': 'echo', 'text': 'x'}");
    const char *one = text("'id': 'j1', 'token': '%s'", take_job(daemon, "j1", NULL));
    const char *two = text("'id': 'j2', 'token': '%s'", take_job(daemon, "j2", NULL));
    const struct {
        const char *report, *status, *detail;
    } rows[] = {
        { "7", "400", "object" },
        { "{'token': 't', " RUNNING "}", "400", "\"id\"" },
        { "{'id': 'j1', " RUNNING "}", "400", "\"token\"" },
        { text("{%s, 'state': 'Queued'}", one), "400", "\"state\"" },
        { text("{%s, " SUCCEEDED ", 'result': 5}", one), "400", "\"result\"" },
        { text("{%s, " FAILED ", 'retry': 'no'}", one), "400", "\"retry\"" },
        { text("{%s, " FAILED ", 'mesage': ''}", one), "400", "\"mesage\"" },
        { text("{%s, " RUNNING ", 'progress': '%s'}", one, repeated("x", 1023)), "413", "1 KiB" },
        { text("{%s, " SUCCEEDED ", 'result': '%sx'}", one, repeated("x", 1 << 20)), "413", "1 MiB" },
        { text("{%s, " RUNNING ", 'progress': %s%s}", one, repeated("[", 65), repeated("]", 65)), "400",
          "deep" },
        { "{'id': 'j1', 'token': 'wrong', " SUCCEEDED "}", "409", "token" },
        { "{'id': 'none', 'token': 't', " SUCCEEDED "}", "404", "none" },
        { "{'id': 'echo', 'token': 't', " SUCCEEDED "}", "404", "echo" },
        { text("{%s, " RUNNING ", 'progress': %s%s}", one, repeated("[", 64), repeated("]", 64)), "200",
          ABSENT },
        { text("{%s, " SUCCEEDED ", 'result': 'a\\u0000\\ud800b'}", two), "200", ABSENT },
        { text("{%s, " FAILED "}", two), "409", "ended" },
    };
    const char *list = rows[0].report;

    for (size_t i = 1; i < COUNT_OF(rows); i++)
        list = text("%s, %s", list, rows[i].report);
    struct reply *reply = post(daemon, "/queues/q/report", text("{'reports': [%s]}", list));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_at(reply, text("/results/%zu/status", i), rows[i].status);
        assert_contains(at(reply, text("/results/%zu/detail", i)), rows[i].detail);
    }
    cr_assert_str_eq(row_state(daemon->database, "j1"), "Running");
    assert_contains(at(await_state(daemon, "j2", "Succeeded"), "/result"), "a\xEF\xBF\xBD");
    assert_at(post(daemon, "/queues/r/report", text("{'reports': [{%s, " RUNNING "}]}", one)),
              "/results/0/status", "404");
    assert_at(post(daemon, "/queues/q/report", text("{'reports': [{%s, " SUCCEEDED "}]}", one)),
              "/results/0/status", "200");
}

STORY(jobs, bad_requests_are_refused_by_name)
{
    static const char *const takes[][2] = {
        { "{'max': 0}", "max" },           { "{'max': 1001}", "max" },
        { "{'lease': '999ms'}", "lease" }, { "{'lease': '61m'}", "lease" },
        { "{'worker': 5}", "worker" },     { "{'id': ''}", "id" },
        { "{'leese': 5}", "leese" },       { "[]", "object" },
    };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(takes); i++) {
        struct reply *reply = post(daemon, "/queues/q/take", takes[i][0]);

        assert_problem(reply, 400, "invalid_request");
        assert_contains(at(reply, "/detail"), takes[i][1]);
    }
    take(daemon, "{'max': null, 'lease': 5}");
    assert_problem(post(daemon, "/queues/a%20b/take", NULL), 400, "invalid_request");
    assert_problem(post(daemon, "/queues/q/report", "{'reports': ["), 400, "invalid_json");
    assert_problem(post(daemon, "/queues/q/report", "[]"), 400, "invalid_request");
    assert_problem(post(daemon, "/queues/q/report", text("{'reports': [%s1]}", repeated("1,", 1000))), 413,
                   "too_large");
    assert_at(post(daemon, "/queues/q/report", "{'reports': []}"), "/results", "[]");
}

STORY(jobs, a_schedule_makes_them)
{
    struct daemon *daemon = daemon_start("workers = 1");

    assert_status(http(daemon, .method = "PUT", .path = "/schedules/s",
                       .body = quoted("{'every': '1s', 'task': {" JOB ", 'payload': ['{id}']}}")),
                  201);
    struct reply *taken = http_finish(take_begin(daemon, NULL));
    assert_contains(at(taken, "/jobs/0/id"), "s~");
    assert_at(taken, "/jobs/0/payload/0", at(taken, "/jobs/0/id"));
    assert_status(report(daemon, at(taken, "/jobs/0/id"), at(taken, "/jobs/0/token"), SUCCEEDED), 200);
}
