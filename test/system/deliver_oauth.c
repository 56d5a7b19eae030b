/* Suppliers that want an OAuth access token. */
#include <stdatomic.h>
#include <stdio.h>

#include "test/support/dump.h"
#include "test/support/orders.h"

enum { ORDERS = 50, MOST_TOKENS = 64 };

#define BEARER "\r\nAuthorization: Bearer hush-token-"

static atomic_int issued, expired_up_to, life_in_seconds = 3600, ledger[ORDERS + 1];

static struct mock_answer answer_of(char *room, size_t size, int status, const char *body)
{
    snprintf(room, size, "HTTP/1.1 %d Mock\r\nContent-Length: %zu\r\n\r\n%s", status, strlen(body), body);
    return (struct mock_answer){ .bytes = room };
}

static struct mock_answer issue_token(const char *request)
{
    static char replies[MOST_TOKENS][200];
    char body[100];
    int number = ++issued;

    (void)request;
    snprintf(body, sizeof body, "{\"access_token\": \"hush-token-%d\", \"expires_in\": %d}", number,
             life_in_seconds);
    return answer_of(replies[number % MOST_TOKENS], sizeof *replies, 200, body);
}

/* Every request with a good token is a new order. A bad token is echoed. */
static struct mock_answer take_order(const char *request)
{
    static char refusals[MOST_TOKENS][200];
    const char *bearer = strstr(request, BEARER);
    long token = bearer ? strtol(bearer + strlen(BEARER), NULL, 10) : 0;
    char body[100];

    if (token > expired_up_to) {
        ledger[strtol(request + strlen("POST /"), NULL, 10)]++;
        return (struct mock_answer){ .bytes = "HTTP/1.1 204 Taken\r\n\r\n" };
    }
    snprintf(body, sizeof body, "hush-token-%ld has expired", token);

    char *refusal = refusals[token % MOST_TOKENS];
    return *refusal ? (struct mock_answer){ .bytes = refusal }
                    : answer_of(refusal, sizeof *refusals, 401, body);
}

static const char *oauth_at(const struct mock *server)
{
    setenv("CLIENT_SECRET", "hush+secret", true);
    return text(
        "oauth_token_url = %s/token\noauth_client_id = my:app\noauth_client_secret = env:CLIENT_SECRET\n",
        server->url);
}

static struct daemon *start_shop(const struct mock *server, const char *settings)
{
    struct mock *shop = mock_start();

    mock_answer_with(shop, take_order);
    return daemon_start(
        "max_active = 128\n[supplier.acme]\nurl = %s/{order_id}\nconfirm_statuses = 204\n" ONE_ROUND "%s%s",
        shop->url, oauth_at(server), settings);
}

static void place_orders(const struct daemon *daemon)
{
    const char *drafts = "";

    for (int i = 1; i <= ORDERS; i++)
        drafts = text("%s{'id': '%d', 'kind': 'deliver', 'to': 'acme', 'order_id': '%d'}\n", drafts, i, i);
    assert_status(post(daemon, "/batch", drafts), 200);
}

static void assert_each_ordered_once(struct daemon *daemon)
{
    eventually(rows_where(daemon->database, "state = 'Succeeded' AND id NOT LIKE 'w_'") == ORDERS);
    for (int i = 1; i <= ORDERS; i++)
        cr_assert_eq(ledger[i], 1, "order %d was made %d times", i, ledger[i]);
    assert_at(get(daemon, "/status"), "/finished/unknown", "0");

    const char *shown = text("%s%s", get(daemon, "/tasks")->body, get(daemon, "/metrics")->body);
    daemon_stop(daemon);
    cr_assert(!contains(shown, "hush") && !contains(daemon_log(daemon), "hush"));
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.task t WHERE t::text LIKE '%%hush%%'");
}

STORY(deliver_oauth, fifty_deliveries_meet_an_expired_token)
{
    struct mock *server = mock_start();
    struct daemon *daemon = start_shop(server, UNHURRIED "oauth_scope = orders read");

    /* Until each of the two workers has a token. */
    mock_answer_with(server, issue_token);
    for (size_t i = 0; i < 2; i++) {
        int socket = socket_to_worker(daemon, daemon_workers(daemon).items[i]);
        const char *draft =
            quoted(text("{'id': 'w%zu', 'kind': 'deliver', 'to': 'acme', 'order_id': '0'}", i));

        assert_status(http_on(socket, .path = "/tasks", .body = draft), 202);
        close(socket);
        await_state(daemon, text("w%zu", i), "Succeeded");
    }
    assert_contains(mock_request(server, 0), "\r\nAuthorization: Basic bXklM0FhcHA6aHVzaCUyQnNlY3JldA==\r\n");
    cr_assert_str_eq(body_in(mock_request(server, 0)), "grant_type=client_credentials&scope=orders+read");

    expired_up_to = issued;
    place_orders(daemon);
    eventually(contains(get(daemon, "/tasks")->body, "[secret] has expired"));
    assert_each_ordered_once(daemon);
    cr_assert_leq(issued - expired_up_to, 2);
}

STORY(deliver_oauth, a_token_server_that_hangs_or_fails_costs_no_round_and_no_spinning)
{
    struct mock *server = mock_start();
    struct daemon *daemon = start_shop(server, "connect_timeout = 200ms\nread_timeout = 1s\n");

    mock_add(server, .then = THEN_WAIT);
    place_orders(daemon);
    eventually(logged(daemon, "TOKEN_FAILED", "read_timeout") > 0);
    mock_reply(server, 401, "{'error': 'hush+secret is wrong'}");
    eventually(logged(daemon, "TOKEN_FAILED", "http_401", "[secret] is wrong") > 0);

    assert_at(get(daemon, "/status"), "/suppliers/0/down", "true");
    cr_assert_gt(count_at(get(daemon, "/tasks?reason=token_failed"), "/tasks"), 0);
    cr_assert_leq(sql_number(daemon->database, "SELECT sum(runs) FROM taskwell.task"), ORDERS + 10);
    cr_assert_leq(active_slots(daemon), 1);

    mock_answer_with(server, issue_token);
    assert_each_ordered_once(daemon);
    assert_sql(daemon->database, "1",
               "SELECT max(json_array_length(progress::json -> 'log')) FROM taskwell.task");
}

STORY(deliver_oauth, a_token_is_replaced_before_it_expires)
{
    struct mock *server = mock_start();
    struct daemon *daemon = start_shop(server, UNHURRIED);
    int socket = socket_to_worker(daemon, daemon_workers(daemon).items[0]);

    life_in_seconds = 1;
    mock_answer_with(server, issue_token);
    for (int i = 0; issued < 2; i++) {
        const char *draft = quoted(text("{'id': '%d', 'kind': 'deliver', 'to': 'acme', 'order_id': '0'}", i));

        cr_assert_lt(i, 30);
        assert_status(http_on(socket, .path = "/tasks", .body = draft), 202);
        cr_assert(!contains(await_state(daemon, text("%d", i), "Succeeded")->body, "http_401"));
        usleep(100 * MILLISECOND);
    }
    close(socket);
}

STORY(deliver_oauth, a_crash_during_a_fetch_is_no_doubt_and_one_during_a_send_is)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *server = mock_start();
    struct daemon *daemon = daemon_with_stub(stub, text(UNHURRIED "%s", oauth_at(server)));

    mock_add(server, .then = THEN_WAIT);
    place_order(daemon, "a", "acme");
    place_order(daemon, "cancelled", "acme");
    eventually(mock_count(server) == 1);
    cancel(daemon, "cancelled");
    assert_at(await_state(daemon, "cancelled", "Cancelled"), "/delivery/outcome", "NOT_DELIVERED");
    assert_at(get(daemon, "/tasks/a"), "/delivery/outcome", "PENDING");

    mock_answer_with(server, issue_token);
    stub_fault(stub, "slow", 1);
    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    eventually(stub_held(stub) == 1);
    daemon_kill_worker(daemon, holder_of(daemon, "a"));
    assert_attempts(await_confirmed(daemon, stub, "a"), "send:interrupted query");
    cr_assert_eq(stub_orders(stub, NULL), 1);
}

STORY(deliver_oauth, a_restore_holds_its_orders_too)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *server = mock_start();
    struct daemon *daemon = daemon_with_stub(stub, text(UNHURRIED "%s", oauth_at(server)));

    mock_answer_with(server, issue_token);
    accept_task(daemon, "{'id': 'a', 'delay': '1h', " ORDER_FOR("acme") "}");
    daemon_stop(daemon);
    migrate_with(daemon->database, "--rewound");
    daemon_launch(daemon);
    assert_at(await_person(daemon, "a"), "/delivery/reason", "restored");
    cr_assert_eq(stub_orders(stub, NULL), 0);
}
