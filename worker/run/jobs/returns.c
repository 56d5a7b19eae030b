#include "run/jobs/returns.h"

#include <event2/event.h>
#include <stdlib.h>

#include "base/memory.h"
#include "run/jobs/clerk.h"
#include "store/writer.h"

#define RETRY_PAUSE (100 * MILLISECOND)
#define PATIENCE HOUR
#define PATIENCE_WHEN_LEAVING (5 * SECOND)

struct returns {
    const struct intake *intake;
    struct poller *poller;
    LIST_HEAD(, parcel) all;
};

/* Either a take's jobs to give back, or one job to fail. */
struct parcel {
    struct returns *returns;
    struct giving_back giving;
    int64_t commit; /* that took them */
    struct docket docket;
    struct job_case job;
    struct words texts; /* that those borrow */
    struct event *retry;
    usec began_at;
    LIST_ENTRY(parcel) all;
};

static const char *keep(struct parcel *parcel, const char *text)
{
    words_add(&parcel->texts, span_of(text));
    return parcel->texts.items[parcel->texts.count - 1];
}

static void parcel_free(struct parcel *parcel)
{
    LIST_REMOVE(parcel, all);
    event_free(parcel->retry);
    words_free(&parcel->giving.ids);
    words_free(&parcel->texts);
    free(parcel->job.problem);
    free(parcel);
}

static void try_later(struct parcel *parcel)
{
    struct timeval pause = clock_timeval(RETRY_PAUSE);

    if (clock_monotonic() - parcel->began_at < PATIENCE)
        evtimer_add(parcel->retry, &pause);
    else
        parcel_free(parcel);
}

static void on_failed(void *arg, const struct problem *problem)
{
    struct parcel *parcel = arg;

    if (problem == NULL && !job_case_needs_repeat(&parcel->job)) {
        parcel_free(parcel);
        return;
    }
    free(parcel->job.problem);
    parcel->job.problem = NULL;
    parcel->job.is_closed = false;
    try_later(parcel);
}

static void on_given_back(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct parcel *parcel = write->arg;

    (void)problem;
    if (outcome != WRITE_COMMITTED) {
        try_later(parcel);
        return;
    }
    poller_hurry(parcel->returns->poller);
    parcel_free(parcel);
}

static void on_ended(void *arg, const struct task *task)
{
    report_task(((struct parcel *)arg)->returns->intake->reporter, task);
}

static void send_parcel(struct parcel *parcel)
{
    const struct intake *intake = parcel->returns->intake;

    if (intake->departure->closing)
        return;
    if (parcel->docket.count > 0)
        clerk_take_on(intake->clerk, &parcel->docket);
    else if (numbers_have(writer_unanswered(intake->writer), parcel->commit)) /* it may land even now */
        try_later(parcel);
    else
        scheduler_write(intake->reporter->scheduler, giving_back_write(&parcel->giving));
}

static void on_retry(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    send_parcel(arg);
}

static struct parcel *parcel_new(struct returns *returns)
{
    struct parcel *parcel = memory_new(1, sizeof *parcel);

    parcel->returns = returns;
    parcel->retry = memory_require(evtimer_new(store_loop(returns->intake->store), on_retry, parcel));
    parcel->began_at = clock_monotonic();
    LIST_INSERT_HEAD(&returns->all, parcel, all);
    return parcel;
}

void returns_give_back(struct returns *returns, const struct taking *taking)
{
    struct parcel *parcel = parcel_new(returns);

    parcel->commit = taking->write.commit;
    parcel->giving = (struct giving_back){ .write = { .done = on_given_back, .arg = parcel },
                                           .tenant = keep(parcel, taking->tenant),
                                           .token = taking->token,
                                           .ended = on_ended };
    for (size_t i = 0; i < taking->count; i++)
        words_add(&parcel->giving.ids, span_of(taking->jobs[i].task->id));
    send_parcel(parcel);
}

void returns_fail(struct returns *returns, const struct taken *taken, const char *fault)
{
    struct parcel *parcel = parcel_new(returns);

    parcel->job =
        (struct job_case){ .key = { keep(parcel, taken->task->tenant), keep(parcel, taken->task->id) },
                           .event = JOB_WITHHELD,
                           .fault = keep(parcel, fault),
                           .take_token = taken->token };
    parcel->docket = (struct docket){ .cases = &parcel->job, .count = 1, .done = on_failed, .arg = parcel };
    send_parcel(parcel);
}

bool returns_are_done(const struct returns *returns)
{
    const struct parcel *newest = LIST_FIRST(&returns->all);

    return newest == NULL || clock_monotonic() - newest->began_at > PATIENCE_WHEN_LEAVING;
}

struct returns *returns_new(const struct intake *intake, struct poller *poller)
{
    struct returns *returns = memory_new(1, sizeof *returns);

    returns->intake = intake;
    returns->poller = poller;
    return returns;
}

void returns_free(struct returns *returns)
{
    for (struct parcel *parcel = LIST_FIRST(&returns->all), *next; parcel != NULL; parcel = next) {
        next = LIST_NEXT(parcel, all);
        parcel_free(parcel);
    }
    free(returns);
}
