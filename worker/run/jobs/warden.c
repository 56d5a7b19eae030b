#include "run/jobs/warden.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/jobs/clerk.h"
#include "run/periodic.h"
#include "store/jobs/tend.h"

/* The first is well below the longest gap that lease time counts in full. */
#define TICK_PAUSE (250 * MILLISECOND)
#define IDLE_PAUSE SECOND
#define BUSY_PAUSE (10 * MILLISECOND)
#define TIDY_PAUSE (20 * SECOND)

/* After a gap that long, workers get a moment to report before any lease ends. */
#define OUTAGE (3 * SECOND)
#define GRACE SECOND

struct warden {
    const struct intake *intake;
    struct link *link;
    const struct poller *poller;
    struct periodic round;
    struct tending tending;
    usec ticked_at, in_touch_since, tidied_at;

    struct docket docket; /* kept until the next round, which has the store forget the checked */
    struct words names;   /* that its cases borrow */
};

static void clear_docket(struct warden *warden)
{
    while (warden->docket.count > 0)
        free(warden->docket.cases[--warden->docket.count].problem);
    words_free(&warden->names);
}

static const char *keep_name(struct warden *warden, const char *name)
{
    words_add(&warden->names, span_of(name));
    return warden->names.items[warden->names.count - 1];
}

static void begin_round(void *arg)
{
    struct warden *warden = arg;
    usec now = warden->round.began_at;
    struct job_key checked[TENDED_AT_ONCE];
    size_t count = 0;

    if (!poller_leads(warden->poller)) {
        periodic_rest(&warden->round, IDLE_PAUSE);
        return;
    }
    for (size_t i = 0; i < warden->docket.count; i++)
        if (warden->docket.cases[i].event == JOB_CHECKED && !job_case_needs_repeat(&warden->docket.cases[i]))
            checked[count++] = warden->docket.cases[i].key;
    warden->tending.lapses = now - warden->ticked_at < OUTAGE && now - warden->in_touch_since >= GRACE;
    warden->tending.tidies = now - warden->tidied_at >= TIDY_PAUSE;
    if (warden->tending.tidies)
        warden->tidied_at = now;
    store_tend_jobs(warden->intake->store, warden->link, &warden->tending, checked, count);
    clear_docket(warden);
}

static void on_found(void *arg, const struct neglected_job *job)
{
    struct warden *warden = arg;
    struct docket *docket = &warden->docket;

    if (job->has_lapsed && clock_monotonic() - warden->ticked_at >= OUTAGE)
        return;
    docket->cases = memory_resize(docket->cases, docket->count + 1, sizeof *docket->cases);
    docket->cases[docket->count++] =
        (struct job_case){ .key = { keep_name(warden, job->key.tenant), keep_name(warden, job->key.id) },
                           .event = job->has_lapsed ? JOB_LAPSED : JOB_CHECKED,
                           .tenant_known = job->tenant_known,
                           .notify_allowed = job->notify_allowed };
}

static void end_round(void *arg, const struct problem *problem)
{
    struct warden *warden = arg;
    bool has_more = problem == NULL && warden->docket.count >= TENDED_AT_ONCE;

    periodic_rest(&warden->round, has_more                     ? BUSY_PAUSE
                                  : warden->tending.is_ticking ? TICK_PAUSE
                                                               : IDLE_PAUSE);
}

static void on_tended(void *arg, const struct problem *problem)
{
    struct warden *warden = arg;
    usec now = clock_monotonic();

    if (now - warden->ticked_at >= OUTAGE)
        warden->in_touch_since = now;
    warden->ticked_at = problem == NULL ? now : now - OUTAGE;
    if (warden->docket.count > 0)
        clerk_take_on(warden->intake->clerk, &warden->docket);
    else
        end_round(warden, problem);
}

struct warden *warden_new(const struct intake *intake, struct link *link, const struct poller *poller)
{
    struct warden *warden = memory_new(1, sizeof *warden);

    *warden = (struct warden){ .intake = intake,
                               .link = link,
                               .poller = poller,
                               .tending = { .transaction = { on_tended, warden }, .found = on_found },
                               .ticked_at = -FOREVER,
                               .docket = { .done = end_round, .arg = warden } };
    periodic_init(&warden->round, store_loop(intake->store), begin_round, warden);
    periodic_rest(&warden->round, TICK_PAUSE);
    return warden;
}

void warden_free(struct warden *warden)
{
    periodic_free(&warden->round);
    clear_docket(warden);
    free(warden->docket.cases);
    free(warden);
}
