/* Puts a server at a distance. It relays between two Unix sockets, and holds back all that the server says
 * for a round trip's time. */
#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

struct relay {
    struct bufferevent *client, *server; /* NULL once closed */
    unsigned underway;                   /* parcels */
};

/* Without bytes, it is the server's close. */
struct parcel {
    struct relay *relay;
    struct evbuffer *bytes;
};

static struct event_base *base;
static struct sockaddr_un server_address = { .sun_family = AF_UNIX };
static const struct timeval *round_trip;

static void close_end(struct bufferevent **end)
{
    if (*end != NULL)
        bufferevent_free(*end);
    *end = NULL;
}

static void close_relay(struct relay *relay)
{
    close_end(&relay->client);
    close_end(&relay->server);
    if (relay->underway == 0)
        free(relay);
}

/* At once where it can, to save a turn of the loop. */
static void pass_on(struct evbuffer *bytes, struct bufferevent *to)
{
    if (evbuffer_get_length(bufferevent_get_output(to)) == 0)
        evbuffer_write(bytes, bufferevent_getfd(to));
    bufferevent_write_buffer(to, bytes);
}

static void on_arrived(evutil_socket_t socket, short what, void *arg)
{
    struct parcel *parcel = arg;
    struct relay *relay = parcel->relay;

    (void)socket, (void)what;
    relay->underway--;
    if (relay->client == NULL || evbuffer_get_length(parcel->bytes) == 0)
        close_relay(relay);
    else
        pass_on(parcel->bytes, relay->client);
    evbuffer_free(parcel->bytes);
    free(parcel);
}

static void on_server_spoke(struct bufferevent *server, void *arg)
{
    struct parcel *parcel = malloc(sizeof *parcel);

    if (parcel == NULL)
        err(1, "could not hold a reply");
    *parcel = (struct parcel){ arg, evbuffer_new() };
    parcel->relay->underway++;
    bufferevent_read_buffer(server, parcel->bytes);
    event_base_once(base, -1, EV_TIMEOUT, on_arrived, parcel, round_trip);
}

static void on_server_closed(struct bufferevent *server, short what, void *arg)
{
    if (!(what & BEV_EVENT_CONNECTED))
        on_server_spoke(server, arg);
}

static void on_client_spoke(struct bufferevent *client, void *arg)
{
    pass_on(bufferevent_get_input(client), ((struct relay *)arg)->server);
}

static void on_client_closed(struct bufferevent *client, short what, void *arg)
{
    (void)client, (void)what;
    close_relay(arg);
}

static void on_accepted(struct evconnlistener *listener, evutil_socket_t socket, struct sockaddr *peer,
                        int size, void *arg)
{
    struct relay *relay = calloc(1, sizeof *relay);

    (void)listener, (void)peer, (void)size, (void)arg;
    if (relay == NULL)
        err(1, "could not take a connection");
    relay->client = bufferevent_socket_new(base, socket, BEV_OPT_CLOSE_ON_FREE);
    relay->server = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    bufferevent_setcb(relay->client, on_client_spoke, NULL, on_client_closed, relay);
    bufferevent_setcb(relay->server, on_server_spoke, NULL, on_server_closed, relay);
    bufferevent_enable(relay->client, EV_READ);
    bufferevent_enable(relay->server, EV_READ);
    bufferevent_socket_connect(relay->server, (struct sockaddr *)&server_address, sizeof server_address);
}

int main(int argc, char **argv)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct event_config *config = event_config_new();

    if (argc != 4)
        errx(2, "usage: distance OWN_SOCKET SERVER_SOCKET ROUND_TRIP_MS");
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    snprintf(server_address.sun_path, sizeof server_address.sun_path, "%s", argv[2]);

    long delay_ms = strtol(argv[3], NULL, 10);
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME);
    base = event_base_new_with_config(config);
    /* A common timeout keeps the parcels in order. */
    round_trip = event_base_init_common_timeout(
        base, &(struct timeval){ .tv_sec = delay_ms / 1000, .tv_usec = delay_ms % 1000 * 1000 });

    signal(SIGPIPE, SIG_IGN);
    umask(0);
    if (evconnlistener_new_bind(base, on_accepted, NULL, 0, 1024, (struct sockaddr *)&address,
                                sizeof address) == NULL)
        err(1, "could not listen on \"%s\"", argv[1]);
    return event_base_dispatch(base);
}
