#include "action/hosts.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <event2/event.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "action/lookup.h"
#include "base/clock.h"
#include "base/loop_priority.h"
#include "base/memory.h"
#include "base/text.h"

/* Each takes a thread and three descriptors. Hosts whose last look-up failed get only some, so that dead
 * nameservers leave room for the names of others. */
enum { MAX_LOOKUPS = 32, MAX_FAILING_LOOKUPS = 16 };

enum { MAX_UNHELD = 4096 };

/* Ages of the latest look-up. Between the two, calls go on while the next one runs. */
#define REFRESH_AFTER (30 * SECOND)
#define WAIT_AFTER MINUTE

/* While look-ups fail or are slow, the addresses that were last found serve for this long. */
#define FORGET_AFTER DAY

struct host {
    struct span origin; /* the URL up to its path; first, so that a span serves to search for a host */
    struct hosts *hosts;
    char *name, *port; /* as libcurl reads them */
    bool needs_lookup;

    char *addresses; /* as CURLOPT_RESOLVE takes them; NULL if there are none */
    usec found_at, looked_up_at;

    bool is_failing;      /* its last look-up got no answer */
    bool is_due;          /* its look-up runs, or is in the queue */
    struct event *answer; /* while it runs */
    STAILQ_ENTRY(host) link;
    TAILQ_HEAD(, host_waiter) waiters;

    unsigned holders; /* calls, and its look-up */
    TAILQ_ENTRY(host) unheld;
};

STAILQ_HEAD(host_queue, host);

struct hosts {
    struct event_base *loop;
    void *tree;
    struct host_queue queue, failing_queue;
    TAILQ_HEAD(, host) unheld;
    size_t lookups, failing_lookups, unheld_count;
};

static int compare_origins(const void *one, const void *other)
{
    const struct span *a = one, *b = other;

    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->at, b->at, a->size);
}

/* libcurl itself knows that localhost, and every name under it, is this machine. */
static bool needs_lookup(const char *name)
{
    const char *dot = strrchr(name, '.');
    struct in_addr address;

    return name[0] != '[' && inet_pton(AF_INET, name, &address) != 1 &&
           strcasecmp(dot ? dot + 1 : name, "localhost") != 0;
}

static struct host *host_new(struct hosts *hosts, struct span origin)
{
    struct host *host = memory_new(1, sizeof *host + origin.size + 1);
    CURLU *url = memory_require(curl_url());

    host->origin = (struct span){ memcpy(host + 1, origin.at, origin.size), origin.size };
    host->hosts = hosts;
    TAILQ_INIT(&host->waiters);
    host->needs_lookup = curl_url_set(url, CURLUPART_URL, host->origin.at, 0) == CURLUE_OK &&
                         curl_url_get(url, CURLUPART_HOST, &host->name, 0) == CURLUE_OK &&
                         curl_url_get(url, CURLUPART_PORT, &host->port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
                         needs_lookup(host->name);
    curl_url_cleanup(url);
    return host;
}

struct host *hosts_find(struct hosts *hosts, const char *url)
{
    const char *authority = strchr(url, '/') + 2;
    struct span origin = { url, (size_t)(authority - url) + strcspn(authority, "/?") };
    struct host **found = tfind(&origin, &hosts->tree, compare_origins);

    if (found == NULL) {
        found = memory_require(tsearch(host_new(hosts, origin), &hosts->tree, compare_origins));
    } else if ((*found)->holders == 0) {
        TAILQ_REMOVE(&hosts->unheld, *found, unheld);
        hosts->unheld_count--;
    }
    (*found)->holders++;
    return *found;
}

static struct lookup_answer end_lookup(struct host *host)
{
    int descriptor = event_get_fd(host->answer);

    event_free(host->answer);
    host->answer = NULL;
    host->is_due = false;
    host->hosts->lookups--;
    return lookup_finish(descriptor);
}

static void host_free(void *arg)
{
    struct host *host = arg;

    if (host->answer != NULL)
        end_lookup(host);
    curl_free(host->name);
    curl_free(host->port);
    free(host->addresses);
    free(host);
}

void host_release(struct host *host)
{
    if (host == NULL || --host->holders > 0)
        return;

    struct hosts *hosts = host->hosts;
    if (hosts->unheld_count == MAX_UNHELD) {
        struct host *oldest = TAILQ_FIRST(&hosts->unheld);

        TAILQ_REMOVE(&hosts->unheld, oldest, unheld);
        hosts->unheld_count--;
        tdelete(oldest, &hosts->tree, compare_origins);
        host_free(oldest);
    }
    TAILQ_INSERT_TAIL(&hosts->unheld, host, unheld);
    hosts->unheld_count++;
}

static void start_lookups(struct hosts *hosts);

static void on_answer(evutil_socket_t descriptor, short what, void *arg)
{
    struct host *host = arg;
    struct lookup_answer answer = end_lookup(host);

    (void)descriptor, (void)what;
    host->looked_up_at = clock_monotonic();
    host->hosts->failing_lookups -= host->is_failing;
    host->is_failing = answer.outcome == LOOKUP_FAILED;
    if (answer.outcome != LOOKUP_FAILED) {
        free(host->addresses);
        host->addresses = answer.outcome == LOOKUP_FOUND
                              ? string_format("%s:%s:%s", host->name, host->port, answer.addresses)
                              : NULL;
        host->found_at = host->looked_up_at;
    }
    start_lookups(host->hosts);
    while (!TAILQ_EMPTY(&host->waiters)) {
        struct host_waiter *waiter = TAILQ_FIRST(&host->waiters);

        host_stop_waiting(waiter);
        event_active(waiter->wakeup, EV_TIMEOUT, 0);
    }
    host_release(host);
}

static struct host_queue *next_queue(struct hosts *hosts)
{
    return STAILQ_EMPTY(&hosts->queue) && hosts->failing_lookups < MAX_FAILING_LOOKUPS ? &hosts->failing_queue
                                                                                       : &hosts->queue;
}

static void start_lookups(struct hosts *hosts)
{
    for (struct host_queue *queue;
         hosts->lookups < MAX_LOOKUPS && !STAILQ_EMPTY(queue = next_queue(hosts));) {
        struct host *host = STAILQ_FIRST(queue);
        int descriptor = lookup_start(host->name);

        STAILQ_REMOVE_HEAD(queue, link);
        hosts->lookups++;
        hosts->failing_lookups += host->is_failing;
        host->answer = memory_require(event_new(hosts->loop, descriptor, EV_READ, on_answer, host));
        event_priority_set(host->answer, URGENT);
        if (descriptor >= 0)
            event_add(host->answer, NULL);
        else
            event_active(host->answer, EV_READ, 0);
    }
}

bool host_is_known(const struct host *host)
{
    return !host->needs_lookup ||
           (host->addresses != NULL && clock_monotonic() - host->found_at < FORGET_AFTER);
}

bool host_refresh(struct host *host)
{
    if (!host->needs_lookup)
        return true;

    usec age = host_is_known(host) ? clock_monotonic() - host->looked_up_at : FOREVER;

    if (age > REFRESH_AFTER && !host->is_due) {
        host->is_due = true;
        host->holders++;
        STAILQ_INSERT_TAIL(host->is_failing ? &host->hosts->failing_queue : &host->hosts->queue, host, link);
        start_lookups(host->hosts);
    }
    return age <= WAIT_AFTER;
}

struct curl_slist *host_addresses(const struct host *host)
{
    return host->addresses ? memory_require(curl_slist_append(NULL, host->addresses)) : NULL;
}

void host_wait(struct host *host, struct host_waiter *waiter)
{
    waiter->host = host;
    TAILQ_INSERT_TAIL(&host->waiters, waiter, link);
}

void host_stop_waiting(struct host_waiter *waiter)
{
    if (waiter->host != NULL)
        TAILQ_REMOVE(&waiter->host->waiters, waiter, link);
    waiter->host = NULL;
}

struct hosts *hosts_new(struct event_base *loop)
{
    struct hosts *hosts = memory_new(1, sizeof *hosts);

    hosts->loop = loop;
    STAILQ_INIT(&hosts->queue);
    STAILQ_INIT(&hosts->failing_queue);
    TAILQ_INIT(&hosts->unheld);
    return hosts;
}

void hosts_free(struct hosts *hosts)
{
    tdestroy(hosts->tree, host_free);
    free(hosts);
}
