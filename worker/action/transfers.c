#include "action/transfers.h"

#include <event2/event.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/loop_priority.h"
#include "base/memory.h"

enum {
    /* Smaller pools would cost more than they save: each reads the trusted certificates for itself. */
    POOL_TRANSFERS = 64,

    /* libcurl's own bound follows the transfers in progress, and would close connections in every lull.
     * The first pool takes all of a light load, which may go to many hosts. */
    FIRST_POOL_CONNECTIONS = 1024,
    POOL_CONNECTIONS = 2 * POOL_TRANSFERS,
};

struct pool {
    TAILQ_ENTRY(pool) link;
    struct transfers *transfers;
    CURLM *multi;
    size_t count;
    struct event *timer; /* libcurl's */
    struct event *idle;  /* frees a pool that a peak left behind, with its connections */
};

struct watch {
    struct event *event; /* NULL if the socket is not watched */
    bool resting;        /* its connection waits for the next transfer */
};

struct transfers {
    struct event_base *loop;
    transfer_ended_fn *ended;
    TAILQ_HEAD(, pool) pools;
    struct watch *watches; /* by descriptor */
    size_t watch_count;
};

static void drive(struct pool *pool, curl_socket_t socket, int readiness);

static struct watch *watch_of(struct transfers *transfers, curl_socket_t socket)
{
    if ((size_t)socket >= transfers->watch_count) {
        size_t count = 2 * (size_t)socket + 1;

        transfers->watches = memory_resize(transfers->watches, count, sizeof *transfers->watches);
        while (transfers->watch_count < count)
            transfers->watches[transfers->watch_count++] = (struct watch){ 0 };
    }
    return &transfers->watches[socket];
}

static void stop_watching(struct watch *watch)
{
    if (watch->event != NULL)
        event_free(watch->event);
    *watch = (struct watch){ 0 };
}

/* A server ends an idle connection with a close, a reset, or a 408 that nobody asked for. libcurl can miss
 * the last two, and the next send would be in doubt. So put a cleanly closed socket in its place. */
static void hang_up(curl_socket_t socket)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) != 0)
        return;
    dup3(ends[0], socket, O_CLOEXEC);
    close(ends[0]);
    close(ends[1]);
}

static void on_socket_ready(evutil_socket_t socket, short what, void *arg)
{
    struct pool *pool = arg;
    struct watch *watch = watch_of(pool->transfers, socket);

    if (watch->resting) {
        stop_watching(watch);
        hang_up(socket);
        return;
    }
    drive(pool, socket, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static bool was_answered(CURL *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
    return status != 0;
}

/* A connection stays watched between transfers, which saves two system calls of six. Only one that carried a
 * reply does, since libcurl may close a socket that never connected without calling close_socket(). */
static int watch_socket(CURL *transfer, curl_socket_t socket, int wanted, void *arg, void *unused)
{
    struct pool *pool = arg;
    struct watch *watch = watch_of(pool->transfers, socket);
    bool is_reading = watch->event != NULL && !(event_get_events(watch->event) & EV_WRITE);

    (void)unused;
    if (is_reading && (wanted == CURL_POLL_IN || (wanted == CURL_POLL_REMOVE && was_answered(transfer)))) {
        watch->resting = wanted == CURL_POLL_REMOVE;
        return 0;
    }
    stop_watching(watch);
    if (wanted != CURL_POLL_REMOVE) {
        int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);

        watch->event = memory_require(
            event_new(pool->transfers->loop, socket, (short)(what | EV_PERSIST), on_socket_ready, pool));
        event_priority_set(watch->event, URGENT);
        event_add(watch->event, NULL);
    }
    return 0;
}

/* A reply from the same host can come so soon that libcurl never asks to have its socket watched for it. */
static void watch_new_connection(struct pool *pool, CURL *transfer)
{
    curl_socket_t socket = CURL_SOCKET_BAD;
    long connects = 0;

    curl_easy_getinfo(transfer, CURLINFO_NUM_CONNECTS, &connects);
    if (connects > 0 && was_answered(transfer))
        curl_easy_getinfo(transfer, CURLINFO_ACTIVESOCKET, &socket);
    if (socket != CURL_SOCKET_BAD && watch_of(pool->transfers, socket)->event == NULL) {
        watch_socket(transfer, socket, CURL_POLL_IN, pool, NULL);
        watch_socket(transfer, socket, CURL_POLL_REMOVE, pool, NULL);
    }
}

static void drive(struct pool *pool, curl_socket_t socket, int readiness)
{
    int count;

    curl_multi_socket_action(pool->multi, socket, readiness, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(pool->multi, &count)) != NULL;) {
        if (news->msg == CURLMSG_DONE) {
            watch_new_connection(pool, news->easy_handle);
            pool->transfers->ended(news->easy_handle, news->data.result);
        }
    }
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    drive(arg, CURL_SOCKET_TIMEOUT, 0);
}

static int close_socket(void *arg, curl_socket_t socket)
{
    stop_watching(watch_of(((struct pool *)arg)->transfers, socket));
    return close(socket);
}

static int set_timer(CURLM *multi, long milliseconds, void *arg)
{
    struct pool *pool = arg;
    struct timeval wait = clock_timeval(milliseconds * MILLISECOND);

    (void)multi;
    if (milliseconds == 0) { /* a new call: in this turn of the loop, not the next */
        event_active(pool->timer, EV_TIMEOUT, 0);
        return 0;
    }
    return milliseconds < 0 ? event_del(pool->timer) : event_add(pool->timer, &wait);
}

static void pool_free(struct pool *pool)
{
    TAILQ_REMOVE(&pool->transfers->pools, pool, link);
    curl_multi_cleanup(pool->multi);
    event_free(pool->timer);
    event_free(pool->idle);
    free(pool);
}

static void on_idle(evutil_socket_t socket, short what, void *arg)
{
    struct pool *pool = arg;

    (void)socket, (void)what;
    if (pool->count == 0)
        pool_free(pool);
}

static struct pool *pool_new(struct transfers *transfers)
{
    struct pool *pool = memory_new(1, sizeof *pool);
    long connections = TAILQ_EMPTY(&transfers->pools) ? FIRST_POOL_CONNECTIONS : POOL_CONNECTIONS;

    pool->transfers = transfers;
    pool->timer = memory_require(evtimer_new(transfers->loop, on_timer, pool));
    event_priority_set(pool->timer, URGENT);
    pool->idle = memory_require(evtimer_new(transfers->loop, on_idle, pool));
    pool->multi = memory_require(curl_multi_init());
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(pool->multi, CURLMOPT_SOCKETDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(pool->multi, CURLMOPT_TIMERDATA, pool);
    curl_multi_setopt(pool->multi, CURLMOPT_MAXCONNECTS, connections);
    TAILQ_INSERT_TAIL(&transfers->pools, pool, link);
    return pool;
}

struct transfers *transfers_new(struct event_base *loop, transfer_ended_fn *ended)
{
    struct transfers *transfers = memory_new(1, sizeof *transfers);

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        abort();
    transfers->loop = loop;
    transfers->ended = ended;
    TAILQ_INIT(&transfers->pools);
    pool_new(transfers);
    return transfers;
}

void transfers_free(struct transfers *transfers)
{
    for (struct pool *pool = TAILQ_FIRST(&transfers->pools), *next; pool != NULL; pool = next) {
        next = TAILQ_NEXT(pool, link);
        pool_free(pool);
    }
    free(transfers->watches);
    free(transfers);
    curl_global_cleanup();
}

struct pool *transfers_add(struct transfers *transfers, CURL *transfer)
{
    struct pool *pool = TAILQ_FIRST(&transfers->pools);

    while (pool != NULL && pool->count == POOL_TRANSFERS)
        pool = TAILQ_NEXT(pool, link);
    if (pool == NULL)
        pool = pool_new(transfers);
    pool->count++;
    curl_easy_setopt(transfer, CURLOPT_CLOSESOCKETFUNCTION, close_socket);
    curl_easy_setopt(transfer, CURLOPT_CLOSESOCKETDATA, pool);
    if (curl_multi_add_handle(pool->multi, transfer) != CURLM_OK)
        abort();
    return pool;
}

void transfers_remove(struct pool *pool, CURL *transfer)
{
    curl_multi_remove_handle(pool->multi, transfer);
    if (--pool->count == 0 && pool != TAILQ_FIRST(&pool->transfers->pools))
        event_add(pool->idle, &(struct timeval){ .tv_sec = MAX_IDLE_SECONDS });
}
