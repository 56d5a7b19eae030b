#include "run/flows.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "store/store.h"
#include "store/writer.h"

#define RETRY_PAUSE (200 * MILLISECOND)

struct flows {
    struct flows_setup setup;
    struct event *timer;
    struct advance advance;
    bool busy;
    usec oldest;            /* of the work that is known, or 0 */
    usec due_at, rested_at; /* monotonic: when there is work, or FOREVER, and when it may begin again */
};

static void plan(struct flows *flows)
{
    if (flows->busy || flows->due_at == FOREVER)
        return;

    usec wait = MAX(flows->due_at, flows->rested_at) - clock_monotonic();
    struct timeval delay = clock_timeval(wait);
    if (wait > 0)
        evtimer_add(flows->timer, &delay);
    else
        event_active(flows->timer, 0, 0);
}

void flows_expect(struct flows *flows, struct flow_work work)
{
    if (work.wait != FOREVER)
        flows->due_at = MIN(flows->due_at, clock_monotonic() + MAX(work.wait, 0));
    if (work.oldest != 0 && (flows->oldest == 0 || work.oldest < flows->oldest))
        flows->oldest = work.oldest;
    plan(flows);
}

static void on_due(evutil_socket_t socket, short what, void *arg)
{
    struct flows *flows = arg;

    (void)socket, (void)what;
    if (flows->busy || flows->setup.departure->why != LEAVING_NOT)
        return;
    flows->busy = true;
    flows->due_at = FOREVER;
    flows->advance.since = flows->oldest;
    flows->oldest = 0;
    writer_send_apart(flows->setup.writer, advance_write(&flows->advance));
}

static void on_ended(void *arg, const struct task *task)
{
    report_outcome(((struct flows *)arg)->setup.reporter, task);
}

static void on_advanced(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct flows *flows = write->arg;
    struct words *news = &flows->advance.news;
    usec now = clock_monotonic(), taken = now - write->asked_at;

    (void)problem;
    for (size_t i = 0; i < news->count; i++)
        store_tell_news(flows->setup.store, news->items[i]);
    words_free(news);
    flows->busy = false;
    if (outcome == WRITE_COMMITTED) {
        flows->rested_at = now + (flows->advance.next.wait < 0 ? 0 : MIN(taken, RETRY_PAUSE));
        flows_expect(flows, flows->advance.next);
    } else {
        flows->rested_at = now + RETRY_PAUSE;
        flows_expect(flows, (struct flow_work){ .oldest = flows->advance.since });
    }
}

struct flows *flows_new(const struct flows_setup *setup)
{
    struct flows *flows = memory_new(1, sizeof *flows);

    flows->setup = *setup;
    flows->advance = (struct advance){ .write = { .done = on_advanced, .arg = flows }, .ended = on_ended };
    flows->due_at = FOREVER;
    flows->timer = memory_require(evtimer_new(store_loop(setup->store), on_due, flows));
    return flows;
}

void flows_free(struct flows *flows)
{
    event_free(flows->timer);
    free(flows);
}
