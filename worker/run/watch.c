#include "run/watch.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/changes.h"
#include "store/read.h"

#define SHORTEST_LOOK (10 * MILLISECOND)
#define LONGEST_LOOK (250 * MILLISECOND)

enum { BUCKETS = 1024, LOOKS_AT_ONCE = 1024, SMALL_DRAFT = 16 << 10 };

struct watch {
    struct watches *all;
    char *tenant, *id;
    usec created_at; /* tells it from a later task with its id */
    int32_t fence;
    bool cancel_requested, created;
    struct task *written; /* the answer to a write, should the last read fail */
    answer_fn *answered;
    void *arg;

    usec since, next_look, deadline;
    struct read last_read;
    LIST_ENTRY(watch) bucket, by_arg;
    TAILQ_ENTRY(watch) by_age;
};

LIST_HEAD(bucket, watch);

struct watches {
    struct reader *reader;
    struct bucket buckets[BUCKETS], by_arg[BUCKETS];
    TAILQ_HEAD(, watch) by_age;
    size_t count, ending;
    struct event *tick;
    bool looking;
};

static struct bucket *bucket_of(struct watches *watches, const char *id)
{
    return &watches->buckets[string_hash(id) % BUCKETS];
}

static struct bucket *bucket_of_arg(struct watches *watches, const void *arg)
{
    return &watches->by_arg[(uintptr_t)arg / sizeof(max_align_t) % BUCKETS];
}

static bool is_settled(const struct task *task)
{
    return task->state == STATE_UNKNOWN || state_is_terminal(task->state);
}

static void unlist(struct watch *watch)
{
    LIST_REMOVE(watch, bucket);
    LIST_REMOVE(watch, by_arg);
    TAILQ_REMOVE(&watch->all->by_age, watch, by_age);
    watch->all->count--;
}

static void answer(struct watch *watch, const struct task *task, const struct problem *problem)
{
    watch->answered(watch->arg, &(struct answer){ task ? NULL : problem, task, watch->created });
    task_free(watch->written);
    free(watch->tenant);
    free(watch->id);
    free(watch);
}

static void on_last_read(struct read *read, struct task *task, const struct problem *problem)
{
    struct watch *watch = read->arg;
    struct problem missing;

    watch->all->ending--;
    problem_set(&missing, 404, "not_found", "task \"%s\" is no longer stored", watch->id);
    answer(watch, task != NULL && task->created_at == watch->created_at ? task : watch->written,
           problem ? problem : &missing);
    task_free(task);
}

static void end_wait(struct watch *watch)
{
    unlist(watch);
    watch->all->ending++;
    watch->last_read =
        (struct read){ .tenant = watch->tenant, .id = watch->id, .done = on_last_read, .arg = watch };
    reader_read(watch->all->reader, &watch->last_read);
}

bool watches_have(struct watches *watches, const char *id)
{
    const struct watch *watch = LIST_FIRST(bucket_of(watches, id));

    while (watch != NULL && strcmp(watch->id, id) != 0)
        watch = LIST_NEXT(watch, bucket);
    return watch != NULL;
}

void watches_notice(struct watches *watches, const struct task *row)
{
    if (watches->count == 0)
        return;
    for (struct watch *watch = LIST_FIRST(bucket_of(watches, row->id)), *next; watch != NULL; watch = next) {
        next = LIST_NEXT(watch, bucket);
        if (row->created_at != watch->created_at || row->fence < watch->fence ||
            strcmp(watch->id, row->id) != 0 || strcmp(watch->tenant, row->tenant) != 0)
            continue;
        watch->fence = row->fence;
        watch->cancel_requested = row->cancel_requested;
        if (is_settled(row)) {
            unlist(watch);
            answer(watch, row, NULL);
        }
    }
}

static void on_changed(void *arg, const struct task *row)
{
    watches_notice(arg, row);
}

static void on_looked(void *arg)
{
    ((struct watches *)arg)->looking = false;
}

static void plan_look(struct watch *watch, usec now)
{
    usec pause = (now - watch->since) / 4;

    watch->next_look = now + (pause < LONGEST_LOOK ? pause : LONGEST_LOOK);
}

static void keep_ticking(struct watches *watches)
{
    struct timeval delay = clock_timeval(SHORTEST_LOOK);

    if (watches->count > 0 && !evtimer_pending(watches->tick, NULL))
        evtimer_add(watches->tick, &delay);
}

static void on_tick(evutil_socket_t socket, short what, void *arg)
{
    struct watches *watches = arg;
    struct changes *changes = changes_new((struct changes_callbacks){ on_changed, on_looked, watches });
    size_t looks = 0;
    usec now = clock_monotonic();

    (void)socket, (void)what;
    for (struct watch *watch = TAILQ_FIRST(&watches->by_age), *next; watch != NULL; watch = next) {
        next = TAILQ_NEXT(watch, by_age);
        if (watch->deadline <= now) {
            end_wait(watch);
        } else if (watch->next_look <= now && !watches->looking && looks++ < LOOKS_AT_ONCE) {
            changes_add(changes, watch->tenant, watch->id, watch->fence, watch->cancel_requested);
            plan_look(watch, now);
        }
    }
    watches->looking |= changes_ask(changes, watches->reader);
    keep_ticking(watches);
}

void watches_answer(struct watches *watches, const struct task_request *request, const struct task *task,
                    enum asked asked)
{
    bool created = asked == ASKED_AND_CREATED;

    if (request->wait == 0 || is_settled(task)) {
        request->answered(request->arg, &(struct answer){ .task = task, .created = created });
        return;
    }
    /* Else a tiny request could hold a large task. */
    bool keeps_copy =
        created || (asked == ASKED_TO_WRITE && strnlen(task->source, SMALL_DRAFT) < SMALL_DRAFT);
    struct watch *watch = memory_new(1, sizeof *watch);
    usec now = clock_monotonic();
    *watch = (struct watch){ .all = watches,
                             .tenant = string_copy(task->tenant),
                             .id = string_copy(task->id),
                             .created_at = task->created_at,
                             .fence = task->fence,
                             .cancel_requested = task->cancel_requested,
                             .created = created,
                             .written = keeps_copy ? task_copy(task) : NULL,
                             .answered = request->answered,
                             .arg = request->arg,
                             .since = now,
                             .next_look = now + SHORTEST_LOOK / 2,
                             .deadline = now + request->wait };
    LIST_INSERT_HEAD(bucket_of(watches, task->id), watch, bucket);
    LIST_INSERT_HEAD(bucket_of_arg(watches, request->arg), watch, by_arg);
    TAILQ_INSERT_TAIL(&watches->by_age, watch, by_age);
    watches->count++;
    keep_ticking(watches);
}

void watches_end(struct watches *watches, const void *request_arg)
{
    struct watch *watch;

    LIST_FOREACH (watch, bucket_of_arg(watches, request_arg), by_arg) {
        if (watch->arg == request_arg) {
            end_wait(watch);
            return;
        }
    }
}

void watches_end_all(struct watches *watches)
{
    while (!TAILQ_EMPTY(&watches->by_age))
        end_wait(TAILQ_FIRST(&watches->by_age));
}

size_t watches_count(const struct watches *watches)
{
    return watches->count;
}

size_t watches_ending(const struct watches *watches)
{
    return watches->ending;
}

struct watches *watches_new(struct event_base *loop, struct reader *reader)
{
    struct watches *watches = memory_new(1, sizeof *watches);

    watches->reader = reader;
    watches->tick = memory_require(evtimer_new(loop, on_tick, watches));
    TAILQ_INIT(&watches->by_age);
    return watches;
}

void watches_free(struct watches *watches)
{
    event_free(watches->tick);
    free(watches);
}
