/* Prefer: wait holds a reply until the task ends, and leaves the status code as it was. */
#include "test/support/support.h"

#define LONG_WAIT "Prefer: wait=60"

STORY(prefer_wait, a_submit_answers_with_the_finished_task)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *draft = quoted("{'id': 'a', 'kind': 'wait', 'text': 'x', 'for': '100ms'}");
    struct reply *first = http(daemon, .path = "/tasks", .headers = LONG_WAIT, .body = draft);
    struct reply *again = http(daemon, .path = "/tasks", .headers = LONG_WAIT, .body = draft);
    struct reply *delayed =
        http(daemon, .path = "/tasks", .headers = LONG_WAIT,
             .body = quoted("{'id': 'b', 'kind': 'fail', 'text': 'x', 'delay': '100ms'}"));

    assert_status(first, 202);
    assert_at(first, "/result", "completed:a");
    assert_status(again, 200);
    assert_at(again, "/state", "Succeeded");
    assert_status(delayed, 202);
    assert_at(delayed, "/state", "Failed");
    assert_problem(http(daemon, .path = "/tasks/none", .headers = LONG_WAIT), 404, "not_found");
}

STORY(prefer_wait, when_the_time_is_up_the_task_is_shown_as_it_is)
{
    struct daemon *daemon = daemon_start("workers = 1");
    usec began = clock_monotonic();
    struct reply *reply = http(daemon, .path = "/tasks", .headers = "Prefer: wait=1",
                               .body = quoted("{'id': 'a', " ENDLESS "}"));

    cr_assert_geq(clock_monotonic() - began, 950 * MILLISECOND);
    assert_status(reply, 202);
    assert_at(reply, "/state", "Running");
}

STORY(prefer_wait, readers_on_every_worker_and_daemon_hear_of_the_end)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct daemon *other = daemon_start_on(daemon->database, "workers = 1");
    struct pids workers = daemon_workers(daemon);
    int readers[] = { socket_to_worker(daemon, workers.items[0]), socket_to_worker(daemon, workers.items[1]),
                      socket_to(other->port) };

    occupy_slot(daemon, "a");
    close(http_begin(daemon, .path = "/tasks/a", .headers = LONG_WAIT)); /* one that leaves harms nobody */
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        http_write(readers[i], (struct request){ .path = "/tasks/a", .headers = LONG_WAIT });
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        cr_assert_not(socket_is_readable(readers[i], 50 * MILLISECOND));

    cancel(daemon, "a");
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_at(http_finish(readers[i]), "/state", "Cancelled");
}

STORY(prefer_wait, unknown_ends_the_wait_too)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\nurl = %s/orders", stub->url);

    stub_fault(stub, "drop_after_commit", 1);
    struct reply *reply = http(daemon, .path = "/tasks", .headers = LONG_WAIT,
                               .body = quoted("{'id': 'a', " ORDER_FOR("acme") "}"));

    assert_status(reply, 202);
    assert_at(reply, "/state", "Unknown");
}

STORY(prefer_wait, a_stop_answers_those_who_wait)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', 'text': 'x', 'delay': '1h'}");
    int reader = http_begin(daemon, .path = "/tasks/a", .headers = LONG_WAIT);
    assert_status(get(daemon, "/tasks/a"), 200);
    daemon_stop(daemon);
    assert_at(http_finish(reader), "/state", "Queued");
}
