/* action/hosts.h - the addresses of the hosts that a worker calls.
 *
 * libcurl would start a thread for each call, and throw away an answer that came after the call gave up. Here
 * a host has at most one look-up at a time, all calls share it, and it runs to its end however slow it is. */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

struct event;
struct event_base;
struct curl_slist;

struct hosts *hosts_new(struct event_base *loop);

/* Nobody may be waiting. It does not wait for look-ups. */
void hosts_free(struct hosts *hosts);

/* The host and port of a URL that the settings accepted, held for the caller. */
struct host *hosts_find(struct hosts *hosts, const char *url);

/* Only the latest few thousand hosts that nobody holds are remembered. Takes NULL. */
void host_release(struct host *host);

/* Begins a look-up if one is due. False if it is worth waiting for, since the addresses are old or none. */
bool host_refresh(struct host *host);

/* Whether there is anything to connect to, however old. */
bool host_is_known(const struct host *host);

/* For CURLOPT_RESOLVE, to free. NULL if the host needs no look-up. It must be known. */
struct curl_slist *host_addresses(const struct host *host);

struct host_waiter {
    struct event *wakeup; /* made active when the look-up is over */
    struct host *host;    /* NULL unless it waits */
    TAILQ_ENTRY(host_waiter) link;
};

/* Only after host_refresh() said false. */
void host_wait(struct host *host, struct host_waiter *waiter);
void host_stop_waiting(struct host_waiter *waiter);
