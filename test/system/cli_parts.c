/* A change of more tasks than one bulk action holds. A mock plays the daemon, as a real part has 50,000. */
#include "test/support/cli.h"
#include "test/support/mock.h"

static void add_report(struct mock *daemon, int id, const char *state, int total, int pending,
                       const char *next)
{
    mock_reply(daemon, 200,
               text("{'id': '%d', 'state': '%s', 'total': %d, 'pending': %d, 'skipped': 0, 'under_way': 0, "
                    "'groups': [], 'next': %s}",
                    id, state, total, pending, next ? text("'%s'", next) : "null"));
}

static void add_plan(struct mock *daemon, int id, int total, const char *next)
{
    add_report(daemon, id, "planned", total, total, next);
}

STORY(cli_parts, a_stop_from_elsewhere_leaves_the_later_parts_alone)
{
    for (int pending = 0; pending < 2; pending++) {
        struct mock *daemon = mock_start();

        add_plan(daemon, 1, 5, "older");
        add_plan(daemon, 2, 3, NULL);
        add_report(daemon, 1, "stopped", 5, pending, NULL);
        assert_contains(complaint_of(taskwell("cancel", "--all", "--url", daemon->url), 1),
                        "the last 3 tasks");
        cr_assert_eq(mock_count(daemon), 3);
    }
}

STORY(cli_parts, the_report_of_a_stop_waits_for_the_batch_in_hand)
{
    struct mock *daemon = mock_start();

    for (int i = 0; i < 3; i++)
        add_report(daemon, 1, "running", 300, 200, NULL);
    add_report(daemon, 1, "stopped", 300, 100, NULL);
    assert_at(reply_of(output_of(taskwell("bulk", "stop", "1", "--json", "--url", daemon->url), 0)),
              "/pending", "100");
    assert_contains(mock_request(daemon, 1), "POST /bulk/1/stop");
}

STORY(cli_parts, a_limit_reaches_from_the_newest_part_into_the_next)
{
    struct mock *daemon = mock_start();

    add_plan(daemon, 1, 7, "older");
    add_plan(daemon, 2, 3, "oldest");
    assert_prints(taskwell("cancel", "--all", "--limit", "10", "--dry-run", "--url", daemon->url),
                  "cancel 10 tasks");
    cr_assert_eq(mock_count(daemon), 2);
    assert_contains(mock_request(daemon, 1), "cursor=older");
    assert_at(reply_of(body_in(mock_request(daemon, 1))), "/limit", "3");
}

STORY(cli_parts, a_limit_reaches_from_the_oldest_part_into_the_next)
{
    struct mock *daemon = mock_start();

    add_plan(daemon, 1, 10, "older");
    add_plan(daemon, 2, 10, "oldest");
    add_plan(daemon, 3, 3, NULL);
    add_plan(daemon, 4, 7, "oldest");
    add_report(daemon, 3, "done", 3, 0, NULL);
    add_report(daemon, 4, "done", 7, 0, NULL);
    assert_exit(taskwell("retry", "--all", "--limit", "10", "--url", daemon->url), 0);
    cr_assert_eq(mock_count(daemon), 6);
    assert_contains(mock_request(daemon, 3), "cursor=older");
    assert_at(reply_of(body_in(mock_request(daemon, 3))), "/limit", "7");
    assert_contains(mock_request(daemon, 4), "POST /bulk/3/start");
    assert_contains(mock_request(daemon, 5), "POST /bulk/4/start");
}
