#include "run/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "run/admission.h"
#include "run/life.h"
#include "run/private.h"

/* A claim holds its slots until it is answered, so it asks for more only as long as it gets all it asks for.
 */
enum { FIRST_APPETITE = 4, MAX_APPETITE = 512 };

/* The waiting tasks of one lane. */
struct line {
    struct queue *queue;
    struct lane *lane;
    bool due;
    struct place head;
    bool head_is_newer; /* than the claim under way */
    unsigned appetite;
    unsigned overtaken; /* by new submits, since its last claim */
    uint64_t last_turn;
    unsigned reserved; /* for the claim that is being made or is under way */
    struct write claim;
};

struct queue {
    struct runner *runner;
    struct lane *lanes;
    struct line *lines; /* one for each lane, and a last one for `stray` */
    size_t count;
    struct lane stray; /* stands in for a lane that no worker ever had, so that its tasks can be failed */
    uint64_t turns;
    size_t due_count;
    usec next_warning;
};

static int compare_name(const void *name, const void *lane)
{
    return strcmp(name, ((const struct lane *)lane)->name);
}

struct lane *queue_lane(struct queue *queue, const char *name)
{
    return bsearch(name, queue->lanes, queue->count, sizeof *queue->lanes, compare_name);
}

char *queue_lane_names(const struct queue *queue)
{
    struct buffer names = { 0 };

    for (size_t i = 0; i < queue->count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? "," : "", queue->lanes[i].name);
    return buffer_take(&names);
}

static struct line *line_of(struct queue *queue, const struct lane *lane)
{
    return &queue->lines[lane - queue->lanes];
}

static void set_due(struct line *line, bool due)
{
    line->queue->due_count += (size_t)due - (size_t)line->due;
    line->due = due;
    if (!due) {
        line->appetite = FIRST_APPETITE;
        line->overtaken = 0;
    }
}

/* News may be older than what is known, so it only ever moves the head forward. Claims move it back. */
static void note_due(struct line *line, struct place place)
{
    if (!line->due || place.priority > line->head.priority ||
        (place.priority == line->head.priority && place.due_at < line->head.due_at)) {
        set_due(line, true);
        line->head = place;
        line->head_is_newer = line->reserved > 0;
    }
    store_nudge(line->queue->runner->store);
}

void queue_found_due(struct queue *queue, const char *name, struct place head, bool served)
{
    struct lane *lane = queue_lane(queue, name);
    struct line *stray = &queue->lines[queue->count];

    if (lane != NULL) {
        note_due(line_of(queue, lane), head);
    } else if (!served && !stray->due && stray->reserved == 0) {
        free(queue->stray.name);
        queue->stray.name = string_copy(name);
        note_due(stray, head);
    } else if (served && clock_monotonic() >= queue->next_warning) {
        queue->next_warning = clock_monotonic() + MINUTE;
        log_warn("LANE_NOT_CONFIGURED", "lane", name, "note",
                 "its tasks wait for a daemon that has its settings");
    }
}

void queue_expect(struct queue *queue, const struct task *task)
{
    struct lane *lane = queue_lane(queue, task->lane);
    usec now = clock_monotonic() + store_clock_offset(queue->runner->store); /* may lag a little */

    if (lane != NULL && (task->due_at <= task->created_at || task->due_at <= now))
        note_due(line_of(queue, lane), (struct place){ task->draft.priority, task->due_at });
}

bool queue_overtake(struct queue *queue, struct lane *lane)
{
    struct line *line = line_of(queue, lane);

    if (lane->outside && queue->runner->leaving) /* these settings may be out of date */
        return false;
    if (lane->limited && line->due && line->overtaken++ >= lane->limits.concurrent / 2)
        return false;
    return lane_enter(lane);
}

static bool comes_before(const struct line *one, const struct line *other)
{
    if (one->head.priority != other->head.priority)
        return one->head.priority > other->head.priority;
    return one->last_turn < other->last_turn;
}

/* The first of the lines that could start a task now, leaving one aside. */
static struct line *first_open(struct queue *queue, const struct line *aside)
{
    struct line *first = NULL;

    if (queue->due_count == 0 || queue->runner->leaving)
        return NULL;
    for (struct line *line = queue->lines; line <= queue->lines + queue->count; line++) {
        if (line->due && line != aside && (first == NULL || comes_before(line, first)) &&
            lane_room(line->lane) > 0)
            first = line;
    }
    return first;
}

unsigned queue_demand(struct queue *queue)
{
    const struct line *line = first_open(queue, NULL);
    unsigned room = line ? lane_room(line->lane) : 0;

    return line != NULL && line->appetite < room ? line->appetite : room;
}

/* Lower priorities do not get what the first line has no appetite for yet: the next commit is soon enough. */
static struct line *next_to_reserve(struct queue *queue)
{
    struct line *line = first_open(queue, NULL);

    return line != NULL && line->reserved < line->appetite ? line : NULL;
}

bool queue_can_reserve(struct queue *queue)
{
    return next_to_reserve(queue) != NULL;
}

bool queue_reserve(struct queue *queue)
{
    struct line *line = next_to_reserve(queue);

    if (line == NULL || !lane_enter(line->lane))
        return false;
    line->reserved++;
    line->last_turn = ++queue->turns;
    return true;
}

static void on_claimed(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct line *line = write->arg;
    struct runner *runner = line->queue->runner;
    struct claim *claim = &write->claim;
    unsigned count = outcome == WRITE_COMMITTED ? claim->count : 0;

    (void)problem;
    lane_give_back(line->lane, line->reserved - count);
    line->reserved = 0;
    if (outcome != WRITE_COMMITTED || (claim->exhausted && !line->head_is_newer))
        set_due(line, false);
    else if (count == line->appetite && line->appetite < MAX_APPETITE)
        line->appetite *= 2;
    if (!line->head_is_newer)
        line->head = claim->head;
    line->head_is_newer = false;
    line->overtaken = 0;

    for (unsigned i = 0; i < count; i++) {
        struct task *task = claim->tasks[i];
        runner->counters->queued -= runner->counters->queued > 0;
        run_begin(runner->runs, task, line->lane, admission_take_promised(runner->admission),
                  write->asked_at);
    }
    free(claim->tasks);
}

void queue_send_claims(struct queue *queue)
{
    for (struct line *line = queue->lines; queue->due_count > 0 && line <= queue->lines + queue->count;
         line++) {
        if (line->reserved == 0)
            continue;

        const struct line *rival = first_open(queue, line);
        int lowest = rival ? rival->head.priority : INT16_MIN;
        line->claim = (struct write){
            .type = WRITE_CLAIM,
            .claim = { .lane = line->lane->name,
                       .wanted = line->reserved,
                       .lowest = lowest < line->head.priority ? lowest : line->head.priority,
                       .doubtful = line->lane->doubtful,
                       .head = line->head,
                       .tasks = memory_new(line->reserved, sizeof(struct task *)) },
            .rides = true,
            .done = on_claimed,
            .arg = line,
        };
        store_write(queue->runner->store, &line->claim);
    }
}

struct queue *queue_new(struct runner *runner)
{
    struct queue *queue = memory_new(1, sizeof *queue);
    const struct runner_setup *setup = &runner->setup;

    queue->runner = runner;
    queue->lanes = lanes_from_settings(setup->settings, setup->segment, setup->seat, &queue->count);
    queue->stray.number = LANE_NONE;
    queue->lines = memory_new(queue->count + 1, sizeof *queue->lines);
    for (size_t i = 0; i <= queue->count; i++)
        queue->lines[i] = (struct line){ .queue = queue,
                                         .lane = i < queue->count ? &queue->lanes[i] : &queue->stray,
                                         .appetite = FIRST_APPETITE };
    return queue;
}

void queue_free(struct queue *queue)
{
    for (size_t i = 0; i <= queue->count; i++)
        free(queue->lines[i].lane->name);
    free(queue->lines);
    free(queue->lanes);
    free(queue);
}
