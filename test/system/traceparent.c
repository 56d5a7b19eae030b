/* A caller's trace, from each way in to each way out. */
#include "test/support/orders.h"

#define TRACE "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
#define OTHER "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"
#define LINE "\r\ntraceparent: " TRACE "\r\n"

static struct reply *post_traced(const struct daemon *daemon, const char *path, const char *trace,
                                 const char *body)
{
    return http(daemon, .path = path, .headers = text("traceparent: %s", trace), .body = quoted(body));
}

STORY(traceparent, it_comes_by_header_or_field_and_is_no_part_of_the_draft)
{
    struct daemon *daemon = daemon_start("workers = 1");

    assert_at(post_traced(daemon, "/tasks", TRACE, "{'id': 'a', 'text': 't'}"), "/traceparent", TRACE);
    assert_status(post_traced(daemon, "/batch", TRACE,
                              "{'id': 'b', 'text': 't'}\n{'id': 'c', 'text': 't', 'traceparent': '" OTHER
                              "'}"),
                  200);
    sql(daemon->database, "SELECT taskwell.submit('%s')",
        quoted("{'id': 'd', 'text': 't', 'traceparent': '" TRACE "'}"));
    assert_at(get(daemon, "/tasks/b"), "/traceparent", TRACE);
    assert_at(get(daemon, "/tasks/c"), "/traceparent", OTHER);
    assert_at(get(daemon, "/tasks/d"), "/traceparent", TRACE);

    struct reply *again = submit(daemon, "{'id': 'a', 'text': 't', 'traceparent': '" OTHER "'}");
    assert_status(again, 200);
    assert_at(again, "/traceparent", TRACE);

    for (const char *const *bad = ARGS("00-nonsense", TRACE "\ntraceparent: " OTHER); *bad != NULL; bad++) {
        struct reply *task =
            post_traced(daemon, "/tasks", *bad, text("{'id': '%zu', 'text': 't'}", strlen(*bad)));

        assert_status(task, 202);
        assert_at(task, "/traceparent", ABSENT);
    }
    assert_problem(submit(daemon, "{'id': 'e', 'text': 't', 'traceparent': 'x'}"), 400, "invalid_task");
}

STORY(traceparent, it_reaches_every_call_and_derived_task)
{
    struct mock *mock = mock_start(), *hook = mock_start();
    struct daemon *daemon = daemon_start("[supplier.acme]\nurl = %s\nquery_url = %s/{key}\n" UNHURRIED
                                         "[supplier.hook]\ncontract = webhook\nurl = %s\n" UNHURRIED,
                                         mock->url, mock->url, hook->url);

    mock_reply(hook, 204, "");
    mock_reply(mock, 422, "");
    mock_reply(mock, 500, "");
    mock_reply(mock, 200, confirmation("o"));
    assert_status(
        post_traced(daemon, "/tasks", TRACE, "{'id': 'a', 'notify': 'hook', " ORDER_FOR("acme") "}"), 202);
    await_state(daemon, "a", "Failed");
    assert_at(post(daemon, "/tasks/a/retry", NULL), "/traceparent", TRACE);
    assert_attempts(await_state(daemon, "a~retry", "Succeeded"), "send:http_500 query");
    eventually(mock_count(hook) == 2);
    for (int i = 0; i < 5; i++)
        assert_contains(i < 3 ? mock_request(mock, i) : mock_request(hook, i - 3), LINE);

    /* SQL stores it unchecked, and copies it to the notice. */
    sql(daemon->database, "SELECT taskwell.submit('%s')",
        quoted("{'id': 'b', 'text': 't', 'notify': 'hook', 'traceparent': '" TRACE "\\r\\nA: b'}"));
    assert_at(await_state(daemon, "b", "Failed"), "/error/code", "invalid_task");
    eventually(mock_count(hook) == 3);
    cr_assert(!contains(mock_request(hook, 2), "\r\ntraceparent") &&
              !contains(mock_request(hook, 2), "A: b"));
}

STORY_FOR_BOTH(traceparent, a_command_gets_it_as_a_variable)
{
    setenv("SHOP", "token-of-the-shop-0123456789", true);
    struct daemon *daemon = daemon_prepare(database_new(), "[tenant.shop]\ntoken = env:SHOP\ncommands = job\n"
                                                           "[command.job]\nargv = printenv TRACEPARENT");

    daemon->unprivileged = unprivileged;
    daemon_launch(daemon);
    daemon->token = getenv("SHOP");
    assert_status(post_traced(daemon, "/tasks", TRACE, "{'id': 'a', 'kind': 'command', 'command': 'job'}"),
                  202);
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", TRACE "\n");
}
