/* Looking up a supplier's host when nameservers are slow or dead. */
#include "test/support/nameserver.h"
#include "test/support/orders.h"

#define TOKEN "token-of-the-shop-0123456789"

static const char *hook(int number, const char *host, const struct mock *mock)
{
    return text("[supplier.s%d]\ncontract = webhook\nurl = http://%s:%d/\nallow_plain_http = yes\n"
                "connect_timeout = 300ms\nread_timeout = 30s\n",
                number, host, mock->port);
}

static struct daemon *daemon_with(const char *suppliers)
{
    setenv("SHOP", TOKEN, true);

    struct daemon *daemon = daemon_start(
        "workers = 1\nmax_active = 256\n[tenant.shop]\ntoken = env:SHOP\nsuppliers = *\n%s", suppliers);

    daemon->token = TOKEN;
    return daemon;
}

STORY(deliver_names, a_slow_look_up_is_kept_and_shared)
{
    need_root();

    struct nameserver *dead = nameserver_start(false), *alive = nameserver_start(true);
    struct mock *mock = mock_start();

    use_resolv_conf(text("nameserver %s\nnameserver %s\noptions timeout:1\n", nameserver_address(dead),
                         nameserver_address(alive)));
    struct daemon *daemon = daemon_with(
        text("%s" QUICK_ROUNDS "%s" QUICK_ROUNDS, hook(0, "shop.test", mock), hook(1, "Other.Test.", mock)));

    mock_add(mock, .bytes = "HTTP/1.1 204 Fine\r\nConnection: close\r\n\r\n", .then = THEN_CLOSE);
    for (int i = 0; i < 4; i++)
        place_order(daemon, text("%d", i), text("s%d", i % 2));
    for (int i = 0; i < 4; i++)
        await_state(daemon, text("%d", i), "Succeeded");
    assert_at(get(daemon, "/tasks/0"), "/delivery/attempts/0/reason", "dns_failed");

    place_order(daemon, "later", "s0");
    assert_attempts(await_state(daemon, "later", "Succeeded"), "send");
    assert_contains(mock_request(mock, 4), text("\r\nHost: shop.test:%d\r\n", mock->port));
    cr_assert_eq(nameserver_count(dead), 2);
    cr_assert_eq(nameserver_count(alive), 2);
}

STORY(deliver_names, look_ups_that_hang_are_bounded_and_hold_nothing_up)
{
    enum { HOSTS = 40, MAX_LOOKUPS = 32 };
    need_root();

    struct nameserver *dead = nameserver_start(false);
    struct mock *mock = mock_start();
    const char *suppliers = text("%s" QUICK_ROUNDS, hook(HOSTS, "127.0.0.1", mock));

    use_resolv_conf(text("nameserver %s\noptions timeout:30\n", nameserver_address(dead)));
    for (int i = 0; i < HOSTS; i++)
        suppliers = text("%s%s" ONE_ROUND, suppliers, hook(i, text("s%d.test", i), mock));

    struct daemon *daemon = daemon_with(suppliers);
    for (int i = 0; i < HOSTS; i++)
        place_order(daemon, text("%d", i), text("s%d", i));
    for (int i = 0; i < HOSTS; i++)
        assert_attempts(await_state(daemon, text("%d", i), "Failed"), "send:dns_failed");
    eventually(nameserver_count(dead) >= MAX_LOOKUPS);

    mock_reply(mock, 200, "");
    place_order(daemon, "by-address", text("s%d", HOSTS));
    await_state(daemon, "by-address", "Succeeded");
    daemon_stop(daemon);
    cr_assert_eq(nameserver_count(dead), MAX_LOOKUPS);
}

STORY(deliver_names, names_that_keep_failing_leave_room_for_others)
{
    enum { HOSTS = 32, MAX_FAILING_LOOKUPS = 16 };
    need_root();

    struct nameserver *first = nameserver_start(false), *second = nameserver_start(false);
    struct mock *mock = mock_start();
    const char *suppliers = "";

    use_resolv_conf(text("nameserver %s\noptions timeout:1 attempts:1\n", nameserver_address(first)));
    for (int i = 0; i <= HOSTS; i++)
        suppliers = text("%s%s" ONE_ROUND, suppliers, hook(i, text("s%d.test", i), mock));

    struct daemon *daemon = daemon_with(suppliers);
    for (int i = 0; i < HOSTS; i++)
        place_order(daemon, text("first%d", i), text("s%d", i));
    eventually(nameserver_count(first) >= HOSTS);
    eventually(
        contains(file_read(text("/proc/%d/status", daemon_workers(daemon).items[0])), "Threads:\t1\n"));

    change_resolv_conf(text("nameserver %s\noptions timeout:30\n", nameserver_address(second)));
    for (int i = 0; i <= HOSTS; i++)
        place_order(daemon, text("second%d", i), text("s%d", i));
    eventually(rows_where(daemon->database, "finished_at IS NULL") == 0);
    eventually(nameserver_count(second) == MAX_FAILING_LOOKUPS + 1);
}
