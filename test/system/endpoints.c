/* Endpoints as rows: making, reading, listing and deleting them. */
#include <semaphore.h>

#include "test/support/endpoints.h"

STORY(endpoints, a_put_makes_one_and_a_later_put_keeps_its_secret_and_account)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());
    struct reply *made = put_endpoint(daemon, "shop", "{'url': 'http://127.0.0.1:1/a', 'account': 'cus_1'}");

    assert_status(made, 201);
    cr_assert(strncmp(at(made, "/secret"), "whsec_", 6) == 0 && strlen(at(made, "/secret")) == 50);
    assert_at(made, "/state", "enabled");
    assert_at(made, "/events", "[\"*\"]");
    assert_at(made, "/max_concurrent", "16");
    assert_at(made, "/disable_after", "5d");
    assert_at(made, "/retry_schedule/1", "5m");

    struct reply *changed =
        put_endpoint(daemon, "shop",
                     "{'url': ' http://localhost:1/b ', 'account': 'cus_1', 'events': ['order.*'], 'rate': "
                     "'10/s', 'secret': "
                     "'whsec_AAAAAAAAAAAAAAAAAAAAAAAA', 'max_concurrent': 2, 'retry_schedule': [1, '2m'], "
                     "'disable_after': 'forever', 'headers': {'Authorization': 'Bearer abc'}}");
    assert_status(changed, 200);
    assert_at(changed, "/secret", ABSENT);
    assert_at(changed, "/url", "http://localhost:1/b");
    assert_at(changed, "/uid", at(made, "/uid"));
    assert_at(changed, "/retry_schedule", "[\"1s\",\"2m\"]");
    assert_at(changed, "/header_names", "[\"Authorization\"]");
    assert_at(get(daemon, "/endpoints/shop/secret"), "/secret", at(made, "/secret"));

    assert_problem(put_endpoint(daemon, "shop", "{'url': 'http://127.0.0.1:1/c', 'account': 'cus_2'}"), 409,
                   "account_conflict");
    assert_problem(put_endpoint(daemon, "shop", "{'url': 'http://127.0.0.1:1/c'}"), 409, "account_conflict");
    cr_assert_str_eq(get(daemon, "/endpoints/shop")->body, changed->body);

    assert_at(delete_endpoint(daemon, "shop"), "/cancelled", "0");
    assert_problem(delete_endpoint(daemon, "shop"), 404, "not_found");
    assert_problem(get(daemon, "/endpoints/shop"), 404, "not_found");
    assert_problem(get(daemon, "/endpoints/a%%00b/secret"), 404, "not_found");
    for (const char *const *verb = ARGS("rotate", "pause", "resume", "replay", "test"); *verb != NULL; verb++)
        assert_problem(post(daemon, text("/endpoints/shop/%s", *verb), NULL), 404, "not_found");
}

#define URL "'url': 'http://127.0.0.1:1/'"

STORY(endpoints, a_bad_put_names_its_cause_and_stores_nothing)
{
    const char *const cases[][2] = {
        { "{}", "\"url\" is required" },
        { "[]", "must be a JSON object" },
        { "{'url': 'ftp://127.0.0.1/'}", "must begin with https://" },
        { "{'url': 'http://me:pw@127.0.0.1/'}", "user or a password" },
        { "{'url': 'http://127.0.0.1/a b'}", "not a valid URL" },
        { "{'url': 'http://127.0.0.1/\\r\\nX: y'}", "control characters" },
        { "{" URL ", " URL "}", "repeated" },
        { "{" URL ", 'event': ['a']}", "unknown field \"event\"" },
        { "{" URL ", 'events': 'a'}", "must be a list" },
        { "{" URL ", 'events': [['a']]}", "\"events\"" },
        { "{" URL ", 'account': ''}", "\"account\"" },
        { "{" URL ", 'secret': 'short'}", "\"secret\"" },
        { "{" URL ", 'headers': {'Host': 'x'}}", "decides this header" },
        { "{" URL ", 'headers': {'Webhook-ID': 'x'}}", "decides this header" },
        { "{" URL ", 'headers': {'A': 'x', 'a': 'y'}}", "already given" },
        { "{" URL ", 'headers': {'A: b': 'x'}}", "not a valid name" },
        { "{" URL ", 'headers': {'A': 'x\\r\\nB: y'}}", "control characters" },
        { "{" URL ", 'secret': 'whsec_AA=========='}", "\"secret\"" },
        { "{" URL ", 'secret': 'whsec_my-own_secret-value'}", "base64" },
        { text("{" URL ", 'headers': {'A': '%s'}}", repeated("a ", 500)), "separators" },
        { "{" URL ", 'rate': 5}", "not a rate" },
        { "{" URL ", 'max_concurrent': 0}", "from 1 to 4096" },
        { "{" URL ", 'retry_schedule': ['soon']}", "not a duration" },
        { "{" URL ", 'disable_after': 0}", "less than" },
    };
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *reply = put_endpoint(daemon, "a", cases[i][0]);

        assert_problem(reply, 400, "invalid_request");
        assert_contains(at(reply, "/detail"), cases[i][1]);
    }
    assert_problem(put_endpoint(daemon, "a~b", "{" URL "}"), 400, "invalid_request");
    assert_problem(put_endpoint(daemon, repeated("a", 101), "{" URL "}"), 400, "invalid_request");
    assert_problem(put_endpoint(daemon, "a", text("{" URL "%s}", repeated(" ", 1 << 16))), 413, "too_large");
    assert_at(get(daemon, "/endpoints"), "/endpoints", "[]");
}

STORY(endpoints, they_are_listed_in_pages_and_by_account)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    for (int i = 5; i > 0; i--)
        add_endpoint(daemon, text("e%d", i), i % 2 ? "'account': 'odd one'" : "");

    struct reply *first = get(daemon, "/endpoints?limit=3");
    struct reply *second = get(daemon, "/endpoints?limit=3&cursor=%s", at(first, "/next"));
    cr_assert(count_at(first, "/endpoints") == 3 && count_at(second, "/endpoints") == 2);
    assert_at(first, "/endpoints/0/name", "e1");
    assert_at(second, "/endpoints/0/name", "e4");
    assert_at(second, "/next", ABSENT);

    first = get(daemon, "/endpoints?account=odd+one&limit=2");
    second = get(daemon, "/endpoints?account=odd+one&limit=1&cursor=%s", at(first, "/next"));
    assert_at(first, "/endpoints/1/name", "e3");
    assert_at(second, "/endpoints/0/name", "e5");
    assert_at(second, "/next", ABSENT);
}

STORY(endpoints, a_delete_cancels_what_waits_and_a_namesake_gets_none_of_it)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    receiver_answers("shop", 500);
    add_endpoint(daemon, "shop", "'account': 'old', 'retry_schedule': ['1h']");
    send_event(daemon, "later", "'account': 'old', 'sequence': 's'");
    eventually(same(at(get(daemon, "/tasks/later~to~shop"), "/delivery/reason"), "http_500"));
    send_event(daemon, "blocked", "'account': 'old', 'sequence': 's'");
    assert_at(post(daemon, "/endpoints/shop/pause", NULL), "/state", "paused");
    send_event(daemon, "ready", "'account': 'old'");

    cr_assert_geq(number_at(delete_endpoint(daemon, "shop"), "/cancelled"),
                  2); /* A worker may end the third. */
    eventually(rows_where(daemon->database, "state = 'Cancelled' AND reason = 'endpoint_deleted'") == 3);
    eventually(finals_of(daemon, "blocked~to~shop") == 1);

    receiver_answers("shop", 200);
    add_endpoint(daemon, "shop", "'account': 'new'");
    assert_status(post(daemon, "/tasks/ready~to~shop/retry", NULL), 202);
    assert_at(await_state(daemon, "ready~to~shop~retry", "Cancelled"), "/delivery/reason",
              "endpoint_deleted");
    assert_status(post(daemon, "/endpoints/shop/replay", "{'id': 'again', 'all': true}"), 202);
    assert_at(await_state(daemon, "again", "Succeeded"), "/result", "0");
    send_event(daemon, "new", "'account': 'new', 'sequence': 's'");
    await_state(daemon, "new~to~shop", "Succeeded");
    cr_assert_str_eq(accepted_bodies("shop"), "\"new\"");
}

static sem_t may_answer;

static struct mock_answer fail_when_told(const char *request)
{
    (void)request;
    sem_wait(&may_answer);
    return (struct mock_answer){ .bytes = "HTTP/1.1 500 Late\r\nContent-Length: 0\r\n\r\n" };
}

STORY(endpoints, a_call_that_fails_after_the_delete_is_not_tried_again)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());
    struct mock *mock = mock_start();

    sem_init(&may_answer, false, 0);
    mock_answer_with(mock, fail_when_told);
    assert_status(put_endpoint(daemon, "shop", text("{'url': '%s', 'retry_schedule': ['1h']}", mock->url)),
                  201);
    send_event(daemon, "a", "'sequence': 's'");
    await_state(daemon, "a~to~shop", "Running");
    assert_at(delete_endpoint(daemon, "shop"), "/cancelled", "0");

    /* A namesake neither waits for it nor saves it. */
    receiver_start();
    add_endpoint(daemon, "shop", "");
    send_event(daemon, "b", "'sequence': 's'");
    await_state(daemon, "b~to~shop", "Succeeded");
    sem_post(&may_answer);
    assert_at(await_state(daemon, "a~to~shop", "Cancelled"), "/delivery/attempts/0/status", "500");
}

STORY(endpoints, a_delivery_that_was_locked_at_the_delete_is_cancelled_later)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "shop", "'retry_schedule': ['1h']");
    send_event(daemon, "had", "");
    await_state(daemon, "had~to~shop", "Succeeded");
    receiver_answers("shop", 500);
    send_event(daemon, "a", "");
    eventually(same(at(get(daemon, "/endpoints/shop"), "/last_failure/reason"), "http_500"));

    struct database *lock = lock_task(daemon->database, "a~to~shop");
    assert_at(delete_endpoint(daemon, "shop"), "/cancelled", "0");
    add_endpoint(daemon, "shop", "");
    sql(lock, "COMMIT");
    await_state(daemon, "a~to~shop", "Cancelled");
    eventually(sql_number(daemon->database, "SELECT count(*) FROM taskwell.endpoint_to_close") == 0);

    /* What the earlier endpoint had, this one has not. */
    assert_status(post(daemon, "/endpoints/shop/replay", "{'id': 'r'}"), 202);
    assert_at(await_state(daemon, "r", "Succeeded"), "/result", "2");
}

STORY(endpoints, a_change_holds_on_another_host)
{
    struct daemon *one = daemon_start("%s", with_secrets_key());
    struct daemon *other = daemon_start_on(one->database, "%s", with_secrets_key());
    struct mock *receiver = receiver_start();

    add_endpoint(one, "shop", "");
    send_event(other, "a", "");
    await_state(other, "a~to~shop", "Succeeded");

    assert_status(
        put_endpoint(one, "shop", text("{'url': '%s/moved?a={key}', 'rate': '1/h'}", receiver->url)), 200);
    daemon_stop(one);
    send_event(other, "b", "");
    assert_contains(received_request("moved", 0), "POST /moved?a=%7Bkey%7D ");
    send_event(other, "c", "");
    throughout(300 * MILLISECOND, received("moved") == 1);

    assert_status(put_endpoint(other, "shop", text("{'url': '%s/moved'}", receiver->url)), 200);
    await_state(other, "c~to~shop", "Succeeded");

    assert_status(post(other, "/endpoints/shop/pause", NULL), 200);
    assert_at(send_event(other, "d", ""), "/result", "1");
    throughout(300 * MILLISECOND, received("moved") == 2);
    daemon_launch(one);
    assert_at(post(one, "/endpoints/shop/resume", NULL), "/state", "enabled");
    daemon_stop(one);
    await_state(other, "d~to~shop", "Succeeded");
    cr_assert_eq(received("shop"), 1);
}
