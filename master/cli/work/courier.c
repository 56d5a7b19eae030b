#include "master/cli/work/courier.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"

/* A daemon that has jobs to give has answered by then. */
#define SHORTEST_WAIT (250 * MILLISECOND)

/* Leaves a payload closed, so that a reply may hold any number of values. */
enum { REPLY_LEVELS = 3 };

struct courier {
    struct cli_options options;
    struct remote *remote;
    struct event *returned, *overdue;
    int bell; /* the thread rings it as its last act */
    pthread_t thread;
    struct errand errand; /* the thread's, until it is joined */
    char *body;           /* NULL between requests */
    bool waits;
    courier_fn *done;
    void *arg;
};

static void *travel(void *arg)
{
    struct courier *courier = arg;

    remote_run(courier->remote, &courier->errand);
    eventfd_write(courier->bell, 1);
    return NULL;
}

static struct errand join(struct courier *courier)
{
    eventfd_t rings;

    pthread_join(courier->thread, NULL);
    eventfd_read(courier->bell, &rings);
    event_del(courier->overdue);
    remote_set_interrupted(courier->remote, false);
    free(courier->body);
    courier->body = NULL;
    courier->waits = false;
    return courier->errand;
}

static void on_returned(evutil_socket_t fd, short what, void *arg)
{
    struct courier *courier = arg;
    struct errand errand = join(courier);

    (void)fd, (void)what;
    courier->done(courier->arg, &errand);
    errand_free(&errand);
}

static void on_overdue(evutil_socket_t fd, short what, void *arg)
{
    (void)fd, (void)what;
    remote_set_interrupted(((struct courier *)arg)->remote, true);
}

struct courier *courier_new(struct event_base *loop, const struct cli_options *options, courier_fn *done,
                            void *arg)
{
    struct courier *courier = memory_new(1, sizeof *courier);

    *courier = (struct courier){ *options, .bell = eventfd(0, EFD_CLOEXEC), .done = done, .arg = arg };
    memory_require(courier->bell < 0 ? NULL : courier);
    courier->options.retry_for = 0;
    courier->remote = remote_new(&courier->options);
    courier->returned = memory_require(event_new(loop, courier->bell, EV_READ, on_returned, courier));
    courier->overdue = memory_require(evtimer_new(loop, on_overdue, courier));
    return courier;
}

void courier_free(struct courier *courier)
{
    if (courier_is_busy(courier)) {
        remote_set_interrupted(courier->remote, true);

        struct errand errand = join(courier);
        errand_free(&errand);
    }
    event_free(courier->overdue);
    event_free(courier->returned);
    close(courier->bell);
    remote_free(courier->remote);
    free(courier);
}

bool courier_is_busy(const struct courier *courier)
{
    return courier->body != NULL;
}

static void break_off_after(struct courier *courier, usec span)
{
    struct timeval delay = clock_timeval(span);

    event_add(courier->overdue, &delay);
}

void courier_send(struct courier *courier, const char *queue, const char *action, char *body, usec wait,
                  usec patience)
{
    courier->body = body;
    courier->waits = wait > 0;
    courier->errand = (struct errand){ .body = span_of(body), .wait = wait, .levels = REPLY_LEVELS };
    buffer_printf(&courier->errand.path, "/queues/%s/%s", queue, action);
    event_add(courier->returned, NULL);
    break_off_after(courier, wait + patience);
    while (pthread_create(&courier->thread, NULL, travel, courier) != 0) /* the host is short of threads */
        usleep(SHORTEST_WAIT);
}

void courier_stop_waiting(struct courier *courier)
{
    if (courier->waits)
        break_off_after(courier, SHORTEST_WAIT);
    courier->waits = false;
}
