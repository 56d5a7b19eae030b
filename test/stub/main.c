/* taskwell-stub - a supplier to try taskwell against. It shares no delivery code with it, and so can judge
 * it. */
#include <arpa/inet.h>
#include <err.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <getopt.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "test/stub/shop.h"

enum { EXIT_USAGE = 2, BODY_LIMIT = 4 << 20, HEADERS_LIMIT = 64 << 10 };

static const char usage[] =
    "Usage: taskwell-stub --ledger FILE [--listen 127.0.0.1:18089] [--keep-duplicates]\n"
    "\n"
    "A supplier for trials and tests. It stays in the foreground and listens on loopback only.\n"
    "\n"
    "  --ledger FILE      where orders are kept; synced before any reply, read back at start\n"
    "  --keep-duplicates  make an order of every POST, even under a key that has one\n"
    "\n"
    "  POST /orders              {\"order_id\"}, with Idempotency-Key and perhaps Supplier-Id\n"
    "  GET  /orders/by-key/KEY   that order, or 404\n"
    "  GET  /orders/search/KEY   {\"data\": [that order]}, or an empty list there\n"
    "  POST /webhook             takes any body\n"
    "  GET  /ledger              every order, with its count of requests\n"
    "  GET  /requests            the latest 1,000 requests, with headers and bodies\n"
    "  POST /faults              {\"mode\", \"count\", \"retry_after\"} arms the next requests; count 0 "
    "disarms;\n"
    "                            \"status\" and \"body\" replace the mode's own\n"
    "  POST /release             sends the replies that `slow` holds\n"
    "\n"
    "Faults that make no order:  reject, unavailable, throttle, drop_before_commit\n"
    "Faults that make the order: slow, accept_async, drop_after_commit, error_after_commit, truncate,\n"
    "                            wrong_order, timeout_after_commit, no_json\n"
    "Faults of look-ups:         query_down, query_no_route, query_no_page, query_busy\n"
    "\n"
    "A send whose body has \"stub_fault\": MODE meets that fault every time.\n";

struct options {
    const char *listen, *ledger;
    bool keeps_duplicates;
};

static struct options read_options(int argc, char *argv[])
{
    static const struct option known[] = {
        { "listen", required_argument, NULL, 'l' },
        { "ledger", required_argument, NULL, 'f' },
        { "keep-duplicates", no_argument, NULL, 'k' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    struct options options = { .listen = "127.0.0.1:18089" };
    int letter;

    while ((letter = getopt_long(argc, argv, "h", known, NULL)) != -1 && letter != '?' && letter != 'h') {
        if (letter == 'l')
            options.listen = optarg;
        else if (letter == 'f')
            options.ledger = optarg;
        else
            options.keeps_duplicates = true;
    }
    if (letter != -1 || optind < argc || options.ledger == NULL) {
        fputs(usage, letter == 'h' ? stdout : stderr);
        exit(letter == 'h' ? EXIT_SUCCESS : EXIT_USAGE);
    }
    return options;
}

static bool is_loopback(const struct sockaddr_storage *address)
{
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT ==
           IN_LOOPBACKNET;
}

static struct evconnlistener *listen_on(struct event_base *loop, const char *place)
{
    struct sockaddr_storage address;
    int size = sizeof address;

    if (evutil_parse_sockaddr_port(place, (struct sockaddr *)&address, &size) != 0 || !is_loopback(&address))
        errx(EXIT_FAILURE, "\"%s\" is no loopback address and port, such as 127.0.0.1:18089", place);

    struct evconnlistener *listener =
        evconnlistener_new_bind(loop, NULL, NULL, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE, SOMAXCONN,
                                (struct sockaddr *)&address, size);
    if (listener == NULL)
        err(EXIT_FAILURE, "could not listen on address \"%s\"", place);
    setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    return listener;
}

static void on_stop(evutil_socket_t signal, short events, void *loop)
{
    (void)signal, (void)events;
    event_base_loopbreak(loop);
}

static void serve(struct shop *shop, const char *place)
{
    struct event_base *loop = memory_require(event_base_new());
    struct evhttp *http = memory_require(evhttp_new(loop));
    struct event *stops[] = { evsignal_new(loop, SIGTERM, on_stop, loop),
                              evsignal_new(loop, SIGINT, on_stop, loop) };

    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_add(memory_require(stops[i]), NULL);
    shop->outbox = outbox_new(loop, shop->ledger);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_POST);
    evhttp_set_max_body_size(http, BODY_LIMIT);
    evhttp_set_max_headers_size(http, HEADERS_LIMIT);
    evhttp_set_gencb(http, shop_serve, shop);
    memory_require(evhttp_bind_listener(http, listen_on(loop, place)));
    log_info("STUB_READY", "listen", place);
    log_gather();

    event_base_dispatch(loop);

    outbox_free(shop->outbox);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        event_free(stops[i]);
    evhttp_free(http);
    event_base_free(loop);
}

int main(int argc, char *argv[])
{
    static struct shop shop;
    struct options options = read_options(argc, argv);
    struct problem problem;

    signal(SIGPIPE, SIG_IGN);
    shop.keeps_duplicates = options.keeps_duplicates;
    shop.ledger = ledger_open(options.ledger, &problem);
    if (shop.ledger == NULL)
        errx(EXIT_FAILURE, "%s", problem.detail);
    serve(&shop, options.listen);
    journal_free(&shop.journal);
    faults_free(&shop.faults);
    ledger_close(shop.ledger);
    return EXIT_SUCCESS;
}
