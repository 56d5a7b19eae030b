/* Calls through an egress proxy. */
#include "test/support/orders.h"

static void open_tunnels(struct mock *proxy, int port)
{
    mock_add(proxy, .bytes = "HTTP/1.1 200 Open\r\nRetry-After: 999\r\n\r\n", .then = THEN_TUNNEL,
             .tunnel_to = port);
}

STORY(deliver_proxy, a_refused_tunnel_is_not_sent_and_a_broken_one_repeats_nothing)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *proxy = mock_start();

    setenv("PROXY", text("http://me:hush%%401234@127.0.0.1:%d", proxy->port), true);
    setenv("no_proxy", "*", true);
    struct daemon *daemon = daemon_with_stub(stub, UNHURRIED QUICK_ROUNDS "proxy = env:PROXY");

    mock_add(proxy,
             .bytes =
                 "HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic realm=\"r\"\r\nContent-Length: 0\r\n\r\n");
    mock_reply(proxy, 502, "no route");
    mock_add(proxy, .then = THEN_CLOSE);
    open_tunnels(proxy, stub->port);
    place_order(daemon, "a", "acme");

    struct reply *task = await_confirmed(daemon, stub, "a");
    assert_attempts(task, "send:connect_failed send:connect_failed send:connect_failed send");
    assert_at(task, "/delivery/attempts/1/sent", "false");
    assert_at(task, "/delivery/attempts/1/status", ABSENT);
    assert_contains(at(task, "/delivery/attempts/1/response"), "502");
    assert_contains(mock_request(proxy, 0), text("CONNECT 127.0.0.1:%d HTTP/1.1\r\n", stub->port));
    assert_contains(mock_request(proxy, 0), "\r\nProxy-Authorization: Basic bWU6aHVzaEAxMjM0\r\n");
    cr_assert(!contains(mock_request(proxy, 0), "Idempotency-Key"));
    cr_assert(!contains(stub_requests(stub)->body, "proxy-authorization"));

    /* The tunnel is reused, so libcurl would like to write the request again. */
    stub_fault(stub, "drop_after_commit", 1);
    place_order(daemon, "b", "acme");
    assert_attempts(await_confirmed(daemon, stub, "b"), "send:disconnected query");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 2);
}

STORY(deliver_proxy, the_proxy_finds_the_host_and_tls_runs_from_end_to_end)
{
    const char *certificate = make_certificate("theirs", "supplier.invalid");
    struct mock *supplier = mock_start_tls(certificate, scratch("theirs.key"), NULL), *proxy = mock_start();

    setenv("SHOP", "token-of-the-shop-0123456789", true);
    struct daemon *daemon = daemon_start(
        "[tenant.shop]\ntoken = env:SHOP\nsuppliers = *\n"
        "[supplier.acme]\nurl = https://supplier.invalid/o\nproxy = %s\nca_file = %s\n" UNHURRIED
        "[supplier.untrusted]\nurl = https://supplier.invalid/o\nproxy = %s\nmax_sends = 1\n" UNHURRIED
            ONE_ROUND,
        proxy->url, certificate, proxy->url);

    daemon->token = getenv("SHOP");
    open_tunnels(proxy, supplier->port);
    mock_reply(supplier, 201, confirmation("a"));
    place_order(daemon, "a", "acme");
    assert_attempts(await_state(daemon, "a", "Succeeded"), "send");
    assert_contains(mock_request(proxy, 0), "CONNECT supplier.invalid:443 ");

    place_order(daemon, "b", "untrusted");
    assert_attempts(await_state(daemon, "b", "Failed"), "send:tls_failed");
    cr_assert_eq(mock_count(supplier), 1);
}
