/* The address guard, against receivers on loopback. test/unit/address.c has the other ranges. */
#include <arpa/inet.h>

#include "test/support/endpoints.h"
#include "test/support/nameserver.h"
#include "test/support/orders.h"

static struct daemon *daemon_with_tenant(const char *server, const char *sections)
{
    setenv("SHOP", "the-token-of-the-shop", true);

    struct daemon *daemon =
        daemon_start("%sworkers = 1\n%s\n[tenant.shop]\ntoken = env:SHOP\nendpoints = yes\nsuppliers = *\n%s",
                     with_secrets_key(), server, sections);
    daemon->token = getenv("SHOP");
    return daemon;
}

static struct reply *aim(const struct daemon *daemon, const char *scheme, const char *host, int port)
{
    return put_endpoint(daemon, "shop",
                        text("{'url': '%s://%s:%d/shop', 'retry_schedule': []}", scheme, host, port));
}

static void assert_refused(const struct daemon *daemon, const char *event)
{
    send_event(daemon, event, "");

    struct reply *delivery = await_state(daemon, text("%s~to~shop", event), "Failed");
    assert_at(delivery, "/delivery/attempts/0/reason", "address_refused");
    assert_at(delivery, "/delivery/attempts/0/sent", "false");
    assert_at(delivery, "/delivery/outcome", "NOT_DELIVERED");
}

STORY(endpoint_guard, a_literal_is_refused_at_once_and_a_name_when_it_is_dialled)
{
    struct mock *receiver = receiver_start();
    struct daemon *daemon = daemon_with_tenant(
        "", text("[supplier.hook]\ncontract = webhook\nurl = http://localhost:%d/hook", receiver->port));

    for (const char *const *host = ARGS("127.0.0.1", "127.1", "[::1]", "[::ffff:127.0.0.1]"); *host != NULL;
         host++)
        assert_problem(aim(daemon, "https", *host, receiver->port), 400, "invalid_request");
    assert_status(aim(daemon, "https", "localhost", receiver->port), 201);
    assert_refused(daemon, "secure");

    /* A supplier's connection to the same place is open, and is not lent. */
    assert_status(aim(daemon, "http", "localhost", receiver->port), 200);
    accept_task(daemon, "{'id': 'hook', 'kind': 'deliver', 'to': 'hook'}");
    await_state(daemon, "hook", "Succeeded");
    assert_refused(daemon, "plain");
    cr_assert(received(NULL) == 1 && mock_connections(receiver) == 1);
}

static int listen_on_second_address(int port)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_port = htons((uint16_t)port),
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1) };
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    cr_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0);
    return listener;
}

STORY(endpoint_guard, a_name_that_moves_to_a_forbidden_address_never_reaches_it)
{
    need_root();

    struct nameserver *nameserver = nameserver_start(true);
    struct mock *mock = mock_start();
    int forbidden = listen_on_second_address(mock->port);

    use_resolv_conf(text("nameserver %s\n", nameserver_address(nameserver)));
    mock_reply(mock, 200, "");
    mock_add(mock,
             .bytes =
                 text("HTTP/1.1 307 There\r\nLocation: http://127.0.0.2:%d/\r\nConnection: close\r\n\r\n",
                      mock->port),
             .then = THEN_CLOSE);

    struct daemon *daemon = daemon_with_tenant("endpoint_networks = 127.0.0.1/32", "");
    aim(daemon, "http", "shop.test", mock->port);
    send_event(daemon, "first", "");
    await_state(daemon, "first~to~shop", "Succeeded");

    /* An answer is kept for half a minute. Another spelling is looked up now, and shares the open connection.
     */
    nameserver_answer_with(nameserver, 2);
    aim(daemon, "http", "SHOP.test", mock->port);
    send_event(daemon, "pooled", "");
    await_state(daemon, "pooled~to~shop", "Failed");
    assert_refused(daemon, "moved");
    cr_assert_eq(nameserver_count(nameserver), 2);
    cr_assert_not(socket_is_readable(forbidden, 0));
}
