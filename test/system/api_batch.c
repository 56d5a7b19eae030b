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
