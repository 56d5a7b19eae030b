#include "action/transfers.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/loop_priority.h"
#include "base/memory.h"

/* libcurl's own bound follows the transfers in progress, and would close connections in every lull. */
enum { MAX_KEPT_CONNECTIONS = 1024 };

struct transfers {
    struct event_base *loop;
    CURLM *multi;
    struct event *timer;
    transfer_ended_fn *ended;
};

static void drive(struct transfers *transfers, curl_socket_t socket, int readiness)
{
    int count;

    curl_multi_socket_action(transfers->multi, socket, readiness, &count);
    for (CURLMsg *news; (news = curl_multi_info_read(transfers->multi, &count)) != NULL;) {
        if (news->msg == CURLMSG_DONE)
            transfers->ended(news->easy_handle, news->data.result);
    }
}

static void on_socket_ready(evutil_socket_t socket, short what, void *arg)
{
    drive(arg, socket, (what & EV_READ ? CURL_CSELECT_IN : 0) | (what & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    drive(arg, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *transfer, curl_socket_t socket, int wanted, void *arg, void *old_watch)
{
    struct transfers *transfers = arg;
    struct event *watch = NULL;
    int what = (wanted & CURL_POLL_IN ? EV_READ : 0) | (wanted & CURL_POLL_OUT ? EV_WRITE : 0);

    (void)transfer;
    if (old_watch != NULL)
        event_free(old_watch);
    if (wanted != CURL_POLL_REMOVE) {
        watch = memory_require(
            event_new(transfers->loop, socket, (short)(what | EV_PERSIST), on_socket_ready, transfers));
        event_priority_set(watch, URGENT);
        event_add(watch, NULL);
    }
    curl_multi_assign(transfers->multi, socket, watch);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *arg)
{
    struct transfers *transfers = arg;
    struct timeval wait = clock_timeval(milliseconds * MILLISECOND);

    (void)multi;
    if (milliseconds == 0) { /* a new call: in this turn of the loop, not the next */
        event_active(transfers->timer, EV_TIMEOUT, 0);
        return 0;
    }
    return milliseconds < 0 ? event_del(transfers->timer) : event_add(transfers->timer, &wait);
}

struct transfers *transfers_new(struct event_base *loop, transfer_ended_fn *ended)
{
    struct transfers *transfers = memory_new(1, sizeof *transfers);

    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        abort();
    transfers->loop = loop;
    transfers->ended = ended;
    transfers->timer = memory_require(evtimer_new(loop, on_timer, transfers));
    event_priority_set(transfers->timer, URGENT);
    transfers->multi = memory_require(curl_multi_init());
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_MAXCONNECTS, (long)MAX_KEPT_CONNECTIONS);
    return transfers;
}

void transfers_free(struct transfers *transfers)
{
    curl_multi_cleanup(transfers->multi);
    event_free(transfers->timer);
    free(transfers);
    curl_global_cleanup();
}

void transfers_add(struct transfers *transfers, CURL *transfer)
{
    if (curl_multi_add_handle(transfers->multi, transfer) != CURLM_OK)
        abort();
}

void transfers_remove(struct transfers *transfers, CURL *transfer)
{
    curl_multi_remove_handle(transfers->multi, transfer);
}
