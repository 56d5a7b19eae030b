#include "run/jobs/takes.h"

#include <event2/event.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "base/memory.h"
#include "run/jobs/handout.h"
#include "run/jobs/outlook.h"
#include "run/jobs/returns.h"
#include "task/job/job.h"

/* Once so many wait at one queue, a newcomer will find nothing either. Newcomers then ask together. */
enum { CROWD = 64, CROWD_AT_ONCE = 512 };
#define CROWD_PAUSE (250 * MILLISECOND)

#define OUTLOOK_KEPT (10 * SECOND)

/* It exists while it has takes, and a little longer for its outlook. */
struct queue {
    const char *tenant, *name;
    struct takes *takes;
    struct outlook outlook;
    TAILQ_HEAD(, take) waiting;
    size_t waiting_count, asking_count;
    struct event *expiry;
    LIST_ENTRY(queue) all;
    char names[];
};

struct take {
    struct queue *queue;
    struct take_request request;
    struct taking taking;
    char *id, *worker, *run;
    uint64_t guided;
    usec deadline;
    struct event *timer;
    bool is_waiting, is_put_off, is_abandoned;
    TAILQ_ENTRY(take) waiting, put_off;
};

struct takes {
    const struct intake *intake;
    struct poller *poller;
    struct returns *returns;
    void *tree;
    LIST_HEAD(, queue) all;
    TAILQ_HEAD(, take) put_off; /* those of a crowd that have not asked yet */
    struct event *crowd_timer;
    bool refuses_waits;
};

static void set_timer(struct event *timer, usec delay)
{
    struct timeval span = clock_timeval(delay);

    evtimer_add(timer, &span);
}

/* ---- queues */

static int compare_queues(const void *left, const void *right)
{
    const struct queue *one = left, *other = right;
    int order = strcmp(one->name, other->name);

    return order != 0 ? order : strcmp(one->tenant, other->tenant);
}

static struct queue *find_queue(struct takes *takes, const char *tenant, const char *name)
{
    struct queue **found =
        tfind(&(struct queue){ .tenant = tenant, .name = name }, &takes->tree, compare_queues);

    return found ? *found : NULL;
}

static void queue_free(struct queue *queue)
{
    tdelete(queue, &queue->takes->tree, compare_queues);
    LIST_REMOVE(queue, all);
    event_free(queue->expiry);
    outlook_free(&queue->outlook);
    free(queue);
}

static void on_expiry(evutil_socket_t socket, short what, void *arg)
{
    struct queue *queue = arg;

    (void)socket, (void)what;
    if (queue->waiting_count + queue->asking_count == 0)
        queue_free(queue);
}

static struct queue *queue_new(struct takes *takes, const char *tenant, const char *name)
{
    struct queue *queue = memory_new(1, sizeof *queue + strlen(tenant) + strlen(name) + 2);
    char *second = stpcpy(queue->names, tenant) + 1;

    queue->tenant = queue->names;
    queue->name = memcpy(second, name, strlen(name) + 1);
    queue->takes = takes;
    queue->expiry = memory_require(evtimer_new(store_loop(takes->intake->store), on_expiry, queue));
    TAILQ_INIT(&queue->waiting);
    LIST_INSERT_HEAD(&takes->all, queue, all);
    memory_require(tsearch(queue, &takes->tree, compare_queues));
    return queue;
}

/* ---- asking and waiting */

static void stop_waiting(struct take *take)
{
    struct queue *queue = take->queue;

    if (take->is_put_off)
        TAILQ_REMOVE(&queue->takes->put_off, take, put_off);
    if (take->is_waiting) {
        TAILQ_REMOVE(&queue->waiting, take, waiting);
        queue->waiting_count--;
        evtimer_del(take->timer);
    }
    take->is_waiting = take->is_put_off = false;
}

static void answer(struct take *take, const struct problem *problem, struct span jobs)
{
    struct queue *queue = take->queue;

    stop_waiting(take);
    take->request.answered(take->request.arg, problem, jobs);
    if (queue->waiting_count + queue->asking_count == 0)
        set_timer(queue->expiry, outlook_is_slow(&queue->outlook) ? OUTLOOK_KEPT : 0);
    taking_clear(&take->taking);
    if (take->timer != NULL)
        event_free(take->timer);
    free(take->id);
    free(take->worker);
    free(take->run);
    free(take);
}

static void answer_empty(struct take *take)
{
    answer(take, NULL, span_of("[]"));
}

static void ask_with(struct take *take, bool looks_far)
{
    struct queue *queue = take->queue;
    const struct intake *intake = queue->takes->intake;
    struct job_run run = { .token = take->taking.token,
                           .worker = take->worker,
                           .started_at = steady_wall(store_clock(intake->store), clock_monotonic()),
                           .lease = take->request.lease };

    stop_waiting(take);
    taking_clear(&take->taking);
    free(take->run);
    take->taking.run = take->run = job_run_write(&run);
    take->taking.looks_far = looks_far;
    take->guided = outlook_guide(&queue->outlook, &take->taking, clock_monotonic());
    queue->asking_count++;
    scheduler_write(intake->reporter->scheduler, taking_write(&take->taking));
}

static void ask(struct take *take)
{
    ask_with(take, false);
}

/* One that was put off may be a repeat, whose jobs would lapse if it never asked. */
static void end_wait(struct take *take)
{
    if (take->is_put_off)
        ask(take);
    else
        answer_empty(take);
}

static void on_wait_over(evutil_socket_t socket, short what, void *arg)
{
    (void)socket, (void)what;
    end_wait(arg);
}

static void begin_waiting(struct take *take)
{
    struct queue *queue = take->queue;

    if (take->timer == NULL)
        take->timer =
            memory_require(evtimer_new(store_loop(queue->takes->intake->store), on_wait_over, take));
    set_timer(take->timer, take->deadline - clock_monotonic());
    take->is_waiting = true;
    TAILQ_INSERT_TAIL(&queue->waiting, take, waiting);
    queue->waiting_count++;
}

/* Takes that are asking already will wake more if they leave jobs behind. */
static void wake(struct queue *queue, unsigned count)
{
    while (queue->outlook.levels.count > 0 && !TAILQ_EMPTY(&queue->waiting) && count-- > 0)
        ask(TAILQ_FIRST(&queue->waiting));
}

static bool on_news(void *arg, const struct level_key *level, usec head)
{
    if (!job_is_in_queue(level->kind, level->target) || level->stage == STAGE_IN_DOUBT)
        return false;

    struct queue *queue = find_queue(arg, level->tenant, level->target);
    if (queue != NULL) {
        outlook_hear(&queue->outlook, (struct job_level){ level->stage, level->priority, head });
        wake(queue, queue->asking_count == 0);
    }
    return true;
}

static void on_crowd_timer(evutil_socket_t socket, short what, void *arg)
{
    struct takes *takes = arg;

    (void)socket, (void)what;
    for (int left = CROWD_AT_ONCE; left > 0 && !TAILQ_EMPTY(&takes->put_off); left--)
        ask(TAILQ_FIRST(&takes->put_off));
    if (!TAILQ_EMPTY(&takes->put_off))
        set_timer(takes->crowd_timer, CROWD_PAUSE);
}

static void put_off(struct takes *takes, struct take *take)
{
    begin_waiting(take);
    take->is_put_off = true;
    TAILQ_INSERT_TAIL(&takes->put_off, take, put_off);
    if (!evtimer_pending(takes->crowd_timer, NULL))
        set_timer(takes->crowd_timer, CROWD_PAUSE);
}

/* ---- what the store answered */

static void conclude(struct take *take)
{
    struct takes *takes = take->queue->takes;
    const struct taking *taking = &take->taking;
    struct buffer jobs = { 0 };

    if (take->is_abandoned || taking->result == TAKE_REPLACED) {
        if (taking->count > 0)
            returns_give_back(takes->returns, taking);
        answer_empty(take);
    } else if (handout_write(&jobs, taking, takes->intake, takes->returns)) {
        answer(take, NULL, buffer_span(&jobs));
    } else if (taking->result == TAKE_PUT_OFF) {
        ask(take);
    } else if (taking->count > 0) {
        take->taking.try = TRY_FURTHER;
        ask(take);
    } else if (taking->result == TAKE_SERVED && !taking->waits && !taking->looks_far) {
        ask_with(take, true); /* it cannot count on news that is still on its way */
    } else if (taking->result == TAKE_SERVED && !takes->refuses_waits && clock_monotonic() < take->deadline) {
        take->taking.try = TRY_WOKEN;
        taking_clear(&take->taking);
        begin_waiting(take);
    } else {
        answer_empty(take);
    }
    buffer_free(&jobs);
}

static void on_taken(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct take *take = write->arg;
    struct queue *queue = take->queue;
    const struct taking *taking = &take->taking;
    atomic_llong *queued = &queue->takes->intake->reporter->counters->queued;
    bool got_jobs = taking->count > 0;
    struct problem problem;

    queue->asking_count--;
    if (outcome == WRITE_COMMITTED) {
        if (taking->result == TAKE_SERVED) {
            outlook_learn(&queue->outlook, taking, take->guided, clock_monotonic());
            *queued -= *queued < (long long)taking->count ? *queued : (long long)taking->count;
        }
        conclude(take);
    } else {
        if (outcome == WRITE_IN_DOUBT)
            returns_give_back(queue->takes->returns, taking);
        intake_explain(outcome, cause, "Repeat the take, with the same id.", &problem);
        answer(take, &problem, span_of(NULL));
    }
    wake(queue, got_jobs ? 2 : queue->asking_count == 0);
}

/* ---- what others ask */

static int64_t new_token(void)
{
    uint64_t dice;

    if (getrandom(&dice, sizeof dice, 0) < 0)
        abort();
    return (int64_t)(dice >> 1 | 1);
}

struct take *takes_begin(struct takes *takes, const struct take_request *request)
{
    struct take *take = memory_new(1, sizeof *take);
    struct queue *queue = find_queue(takes, request->tenant, request->queue);

    take->queue = queue = queue ? queue : queue_new(takes, request->tenant, request->queue);
    take->request = *request;
    take->deadline = clock_monotonic() + request->wait;
    if (request->id != NULL) /* two workers may well count their takes alike */
        take->id = string_format("%s\n%s", request->id, request->worker ? request->worker : "");
    take->worker = string_copy(request->worker);
    take->taking = (struct taking){ .write = { .done = on_taken, .arg = take },
                                    .tenant = queue->tenant,
                                    .queue = queue->name,
                                    .id = take->id,
                                    .worker = take->worker,
                                    .waits = request->wait > 0,
                                    .token = new_token(),
                                    .wanted = request->most,
                                    .lease = request->lease };
    if (request->wait > 0)
        poller_listen_until(takes->poller, take->deadline + MINUTE);
    if (request->wait > 2 * SECOND && queue->waiting_count >= CROWD && queue->outlook.levels.count == 0)
        put_off(takes, take);
    else
        ask(take);
    return take;
}

void takes_expect(struct takes *takes, const char *tenant, const char *queue_name)
{
    struct queue *queue = find_queue(takes, tenant, queue_name);

    if (queue != NULL && queue->asking_count == 0 && queue->waiting_count > 0 &&
        !outlook_is_slow(&queue->outlook))
        ask(TAILQ_FIRST(&queue->waiting));
}

void take_abandon(struct take *take)
{
    take->is_abandoned = true;
    if (take->is_waiting)
        answer_empty(take);
}

struct takes *takes_new(const struct intake *intake, struct poller *poller)
{
    struct takes *takes = memory_new(1, sizeof *takes);

    takes->intake = intake;
    takes->poller = poller;
    takes->returns = returns_new(intake, poller);
    takes->crowd_timer = memory_require(evtimer_new(store_loop(intake->store), on_crowd_timer, takes));
    TAILQ_INIT(&takes->put_off);
    scheduler_divert(intake->reporter->scheduler, on_news, takes);
    return takes;
}

void takes_end_waits(struct takes *takes)
{
    struct queue *queue;

    takes->refuses_waits = true;
    LIST_FOREACH (queue, &takes->all, all) {
        for (struct take *take = TAILQ_FIRST(&queue->waiting), *next; take != NULL; take = next) {
            next = TAILQ_NEXT(take, waiting);
            end_wait(take);
        }
    }
}

bool takes_are_drained(const struct takes *takes)
{
    return returns_are_done(takes->returns);
}

void takes_free(struct takes *takes)
{
    for (struct queue *queue = LIST_FIRST(&takes->all), *next; queue != NULL; queue = next) {
        next = LIST_NEXT(queue, all);
        queue_free(queue);
    }
    returns_free(takes->returns);
    event_free(takes->crowd_timer);
    free(takes);
}
