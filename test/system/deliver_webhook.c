/* The webhook contract, and `notify`, which rides on it. */
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <time.h>

#include "base/memory.h"
#include "test/support/orders.h"

static struct daemon *daemon_with_hook(const struct stub *stub, const char *settings)
{
    return daemon_start("[supplier.hook]\ncontract = webhook\nurl = %s/webhook\n" UNHURRIED "%s", stub->url,
                        settings);
}

static void send_hook(const struct daemon *daemon, const char *id)
{
    accept_task(daemon, "{'id': '%s', 'kind': 'deliver', 'to': 'hook', 'payload': {'n': 1.10}}", id);
}

static const char *signature(const char *key, const char *content)
{
    unsigned char mac[32], digits[45];

    HMAC(EVP_sha256(), key, (int)strlen(key), (const unsigned char *)content, strlen(content), mac, NULL);
    EVP_EncodeBlock(digits, mac, sizeof mac);
    return text("v1,%s", digits);
}

STORY(deliver_webhook, each_send_is_signed_with_every_secret)
{
    struct stub *stub = stub_start();

    setenv("NEW", "whsec_dGhlIG5ldyBzZWNyZXQgb2YgdGhlIGhvb2s=", true);
    const char *old = scratch_file("old", "whsec_dGhlIG9sZCBzZWNyZXQgb2YgdGhlIGhvb2s=\n");
    struct daemon *daemon = daemon_with_hook(stub, text(QUICK_ROUNDS "secret = env:NEW, file:%s", old));

    stub_fault(stub, "drop_after_commit", 1);
    stub_fault(stub, "reject", 1);
    send_hook(daemon, "a");

    struct reply *task = await_state(daemon, "a", "Succeeded"), *seen = stub_requests(stub);
    assert_attempts(task, "send:disconnected send:http_422 send");
    for (int i = 0; i < 3; i++) {
        const char *headers = text("/requests/%d/headers/webhook", i), *key = at(task, "/delivery/key");
        const char *moment = at(seen, text("%s-timestamp", headers));
        const char *content = text("%s.%s.{\"n\": 1.10}", key, moment);

        assert_at(seen, text("%s-id", headers), key);
        cr_assert(labs(strtol(moment, NULL, 10) - time(NULL)) < 60);
        assert_at(seen, text("%s-signature", headers),
                  text("%s %s", signature("the new secret of the hook", content),
                       signature("the old secret of the hook", content)));
    }
}

STORY(deliver_webhook, it_gives_up_but_never_denies_a_send)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_with_hook(stub, "retry_schedule = 10ms");

    stub_fault(stub, "error_after_commit", 2);
    send_hook(daemon, "a");

    struct reply *task = await_state(daemon, "a", "Failed");
    assert_at(task, "/error/code", "gave_up");
    assert_at(task, "/delivery/outcome", "UNKNOWN");
    cr_assert_eq(stub_count(stub, "POST", "/webhook"), 2);
}

#define OK "HTTP/1.1 200 OK\r\n"

STORY(deliver_webhook, a_2xx_status_line_confirms_whatever_follows)
{
    const char *page = repeated("<p>Thanks</p>", 100000);
    const struct mock_answer answers[] = {
        { .bytes = text(OK "Content-Length: %zu\r\n\r\n%s", strlen(page), page) },
        { .bytes = OK "Content-Length: 100\r\n\r\n<p>", .then = THEN_CLOSE },
        { .bytes = OK "Content-Length: 100\r\n\r\n<p>" },
        { .bytes = OK "\r\n", .forever = ".", .pause = 20 * MILLISECOND },
        { .bytes = OK "Transfer-Encoding: chunked\r\n\r\nzz\r\n" },
        { .bytes = OK "Content-Length: -1\r\n\r\n" },
        { .bytes = OK "X: ", .forever = page },
        { .bytes = OK "Serv", .then = THEN_CLOSE },
        { .bytes = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 202 Accepted\r\n" },
    };
    struct mock *mocks[COUNT_OF(answers)];
    const char *settings = "max_active = 64\n";

    /* Their read_timeout is longer than this test's patience. */
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        mocks[i] = mock_start();
        mock_add_answer(mocks[i], answers[i]);
        settings = text("%s[supplier.s%zu]\ncontract = webhook\nurl = %s\n" UNHURRIED ONE_ROUND, settings, i,
                        mocks[i]->url);
    }

    struct daemon *daemon = daemon_start("%s", settings);
    for (size_t i = 0; i < COUNT_OF(answers); i++) /* Every other payload is too large for one write. */
        accept_task(daemon, "{'id': '%zu', 'kind': 'deliver', 'to': 's%zu', 'payload': '%s'}", i, i,
                    repeated("x", i % 2 * 200000));
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        assert_attempts(await_state(daemon, text("%zu", i), "Succeeded"), "send");
        cr_assert_eq(mock_count(mocks[i]), 1);
    }
}

STORY(deliver_webhook, a_notification_survives_a_kill)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_with_hook(stub, text(QUICK_ROUNDS "[supplier.acme]\n%s" UNHURRIED, stub->supplier));

    stub_fault(stub, "reject", 1);
    stub_fault(stub, "slow", 1);
    accept_task(daemon, "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'a', 'notify': 'hook',"
                        " 'payload': {'order_id': 'a'}}");
    eventually(stub_held(stub) == 1);
    daemon_kill(daemon);
    daemon_launch(daemon);

    struct reply *notice = await_state(daemon, "a~notify", "Succeeded"), *seen = stub_requests(stub);
    struct reply *told = reply_of(at(seen, "/requests/2/body"));
    assert_attempts(notice, "send:interrupted send");
    assert_at(seen, "/requests/1/body", told->body);
    assert_at(seen, "/requests/1/headers/webhook-id", at(notice, "/delivery/key"));
    assert_at(seen, "/requests/2/headers/webhook-id", at(notice, "/delivery/key"));
    assert_at(told, "/id", "a");
    assert_at(told, "/state", "Failed");
    assert_at(told, "/delivery/outcome", "REJECTED");
    assert_at(told, "/payload", ABSENT);
}

STORY(deliver_webhook, every_way_to_finish_notifies)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_with_hook(stub, text(ONE_ROUND "[supplier.acme]\nurl = %s/orders", stub->url));

    stub_fault(stub, "drop_after_commit", 1);
    accept_task(daemon,
                "{'id': 'resolved', 'kind': 'deliver', 'to': 'acme', 'order_id': 'a', 'notify': 'hook',"
                " 'payload': {'order_id': 'a'}}");
    await_person(daemon, "resolved");
    cr_assert_str_eq(row_state(daemon->database, "resolved~notify"), "");
    assert_status(resolve(daemon, "resolved", "{'action': 'confirm'}"), 200);
    await_state(daemon, "resolved~notify", "Succeeded");

    accept_task(daemon, "{'id': 'cancelled', 'text': 'x', 'delay': '1h', 'notify': 'hook'}");
    cancel(daemon, "cancelled");
    await_state(daemon, "cancelled~notify", "Succeeded");
    assert_at(reply_of(at(stub_requests(stub), "/requests/2/body")), "/state", "Cancelled");

    /* A notification that failed can be sent again. */
    stub_fault(stub, "unavailable", 1);
    accept_task(daemon, "{'id': 'echoed', 'text': 'x', 'notify': 'hook'}");
    eventually(same(state_of(daemon, "echoed~notify"), "Failed"));
    assert_status(post(daemon, "/tasks/echoed~notify/retry", NULL), 202);
    await_state(daemon, "echoed~notify~retry", "Succeeded");
    assert_at(reply_of(at(stub_requests(stub), "/requests/4/body")), "/result", "completed:echoed");
}
