#include "test/support/support.h"

/* Each result as "id=status/code ". */
static const char *results(const struct reply *reply)
{
    const char *all = "";

    assert_status(reply, 200);
    for (int i = 0; i < count_at(reply, "/results"); i++)
        all = text("%s%s=%s/%s ", all, at(reply, text("/results/%d/id", i)),
                   at(reply, text("/results/%d/status", i)), at(reply, text("/results/%d/code", i)));
    return all;
}

STORY(api_batch, each_draft_of_an_array_has_its_own_result)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'old', 'text': 'x'}");
    struct reply *reply =
        post(daemon, "/batch",
             "[{'id': 'a', 'text': 'x'}, {'id': 'blank', 'text': ' '}, 7,\n"
             " {'id': 'half', 'text': '\\ud800'}, {'text': 'x', 'id': 'old'},\n"
             " {'id': 'a', 'text': 'y'}, {'id': 'a', 'text': 'x'},\n"
             " {'id': 'c', 'kind': 'command', 'command': 'rm'}, {'id': 'z', 'text': '],'}]");

    cr_assert_str_eq(results(reply),
                     "a=202/" ABSENT " blank=400/invalid_task " ABSENT "=400/invalid_task " ABSENT
                     "=400/invalid_json old=200/" ABSENT " a=409/id_conflict a=200/" ABSENT
                     " c=403/not_allowed z=202/" ABSENT " ");
    assert_contains(at(reply, "/results/1/detail"), "\"text\"");
    assert_at(reply, "/results/5/line", "3");
    await_state(daemon, "z", "Succeeded");
    cr_assert_eq(rows_where(daemon->database, "true"), 3);
}

STORY(api_batch, json_lines_work_as_editors_save_them)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *reply = post(daemon, "/batch",
                               "\xef\xbb\xbf{'id': 'a', 'text': 'x'}\r\n\r\n{'id': 'cut', 'te\r\n"
                               "  {'id': 'b', 'text': 'x'}  \r\n\r\n");

    cr_assert_str_eq(results(reply), "a=202/" ABSENT " " ABSENT "=400/invalid_json b=202/" ABSENT " ");
    assert_at(reply, "/results/1/line", "3");
    cr_assert_str_eq(results(post(daemon, "/batch", "[]")), "");
    cr_assert_str_eq(results(post(daemon, "/batch", "{'id': 'bad'}")), "bad=400/invalid_task ");
    assert_problem(post(daemon, "/batch", "[{'id': 'c', 'text': 'x'}, {'id'"), 400, "invalid_json");
    assert_problem(post(daemon, "/batch", "[{'id': 'c', 'text': 'x'}"), 400, "invalid_json");
    assert_problem(post(daemon, "/batch", " \n"), 400, "invalid_json");
    assert_problem(post(daemon, "/batch", ""), 400, "invalid_json");
    assert_problem(http(daemon, .path = "/batch", .body = "\xff\xfe{\0}\0", .size = 6), 400, "invalid_json");
    cr_assert_eq(rows_where(daemon->database, "true"), 2);
    cr_assert_str_eq(
        results(post(daemon, "/batch", "[{'id': 'd', 'text': 'x'}]\n{'id': 'e',\n 'text': 'x'},")),
        "d=202/" ABSENT " e=202/" ABSENT " ");
}

STORY(api_batch, a_thousand_drafts_pass_and_one_more_stores_nothing)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct buffer lines = { 0 };

    for (int i = 0; i < 1000; i++)
        buffer_printf(&lines, "{'id': 't%d', 'text': 'x', 'delay': '1h'}\n", i);
    const char *full = keep(buffer_take(&lines));
    assert_problem(post(daemon, "/batch", text("%s{}", full)), 413, "too_large");
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
    cr_assert_eq(occurrences(post(daemon, "/batch", full)->body, "\"status\":202"), 1000);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 1000);
}

STORY(api_batch, drafts_of_a_kibibyte_take_little_more_room_than_their_bytes)
{
    struct daemon *daemon = daemon_start("workers = 1");
    char letters[1001] = "";
    unsigned seed = 1;

    for (size_t i = 0; i + 1 < sizeof letters; i++) /* at random, so that they do not compress */
        letters[i] = (char)('a' + rand_r(&seed) % 26);
    queue_tasks(daemon, "t", 500, text("'text': '%s'", letters));
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 500);
    assert_at(get(daemon, "/tasks/t7"), "/text", letters);
    cr_assert_lt(sql_number(daemon->database, "SELECT pg_table_size('taskwell.task') / 500"), 2500);
}

static int begin_batch(const struct daemon *daemon, const char *path, const char *first, const char *second)
{
    return http_begin(daemon, .path = path,
                      .body = quoted(text("[{'id': '%s', 'text': 'x', 'delay': '1h'}, "
                                          "{'id': '%s', 'text': 'x', 'delay': '1h'}]",
                                          first, second)));
}

/* The worker reads its connections in turn, so it has taken in all that was sent before this. */
static void await_requests_read(const struct daemon *daemon)
{
    assert_status(get(daemon, "/healthz"), 200);
}

STORY(api_batch, batches_that_come_together_share_a_commit_and_each_id_is_created_once)
{
    struct database *database = database_new();
    struct proxy *proxy = proxy_start(database);
    struct daemon *daemon = daemon_start_on(database, "workers = 1");

    proxy_arm(proxy, HOLD_AFTER_COMMIT, "ahead-1");
    int ahead = begin_batch(daemon, "/batch", "ahead-1", "ahead-2");
    eventually(proxy_has_sprung(proxy));
    int one = begin_batch(daemon, "/batch", "a", "both");
    await_requests_read(daemon);
    int other = begin_batch(daemon, "/batch", "both", "b");
    await_requests_read(daemon);
    proxy_release(proxy);

    assert_status(http_finish(ahead), 200);
    cr_assert_str_eq(results(http_finish(one)), "a=202/" ABSENT " both=202/" ABSENT " ");
    cr_assert_str_eq(results(http_finish(other)), "both=200/" ABSENT " b=202/" ABSENT " ");
    assert_sql(database, "1", "SELECT count(DISTINCT created_at) FROM taskwell.tasks WHERE id IN ('a', 'b')");
}

STORY(api_batch, atomic_batches_that_were_sent_behind_each_other_each_meet_their_own_fate)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct database *user = database_session(daemon->database);

    /* The first configures the connection, and the second prepares the statements. */
    assert_status(http_finish(begin_batch(daemon, "/batch?atomic=true", "a-1", "a-2")), 200);
    assert_status(http_finish(begin_batch(daemon, "/batch?atomic=true", "b-1", "b-2")), 200);
    sql(user, "BEGIN; SELECT taskwell.submit('%s')", quoted("{'id': 'locked', 'text': 'other'}"));

    int blocked = begin_batch(daemon, "/batch?atomic=true", "c-1", "locked"), behind[12];
    for (int i = 0; i < 12; i++)
        behind[i] = begin_batch(daemon, "/batch?atomic=true", text("d-%d", i), text("e-%d", i));
    for (int i = 0; i < 12; i++)
        cr_assert_str_eq(results(http_finish(behind[i])),
                         text("d-%d=202/" ABSENT " e-%d=202/" ABSENT " ", i, i));
    sql(user, "COMMIT");
    assert_contains(http_finish(blocked)->body, "id_conflict");
    cr_assert_str_eq(row_state(daemon->database, "c-1"), "");
}
