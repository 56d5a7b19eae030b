#include "run/stretches.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/fan_out.h"
#include "store/writer.h"

struct stretch {
    struct fan_out fan_out;
    struct stretches *stretches;
    observed_fn *observed;
    void *arg;
    STAILQ_ENTRY(stretch) large;
};

/* A poll would find them too, but later, and so would every other worker's. */
static void expect_deliveries(struct scheduler *scheduler, const struct fan_out *fan_out)
{
    struct level_key level = { .tenant = fan_out->task->tenant,
                               .kind = kind_webhook.name,
                               .stage = STAGE_UNTRIED,
                               .priority = fan_out->task->draft.priority };

    for (char *rest = fan_out->due; (level.target = strsep(&rest, " ")) != NULL;)
        scheduler_expect(scheduler, &level, fan_out->head, true);
}

static void end(struct stretch *stretch)
{
    struct fan_out *fan_out = &stretch->fan_out;

    expect_deliveries(stretch->stretches->scheduler, fan_out);
    stretch->observed(stretch->arg,
                      &(struct observation){ .ending = fan_out->held ? ENDING_COMPLETE : ENDING_INTERRUPTED,
                                             .status = fan_out->deliveries,
                                             .output = span_of(fan_out->passed),
                                             .errors = span_of(fan_out->refusal) });
    free(fan_out->passed);
    free(fan_out->refusal);
    free(fan_out->due);
    free(stretch);
}

static void on_small_written(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    (void)outcome, (void)problem;
    end(write->arg);
}

/* Those that wait fail with it, since the writer may be gone. */
static void on_large_written(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct stretch *first = write->arg, *next = STAILQ_NEXT(first, large);
    struct stretches *stretches = first->stretches;

    (void)problem;
    if (outcome == WRITE_COMMITTED) {
        STAILQ_REMOVE_HEAD(&stretches->large, large);
        if (next != NULL)
            writer_send_apart(stretches->writer, &next->fan_out.write);
        end(first);
        return;
    }
    STAILQ_INIT(&stretches->large);
    for (; first != NULL; first = next) {
        next = STAILQ_NEXT(first, large);
        end(first);
    }
}

void stretch_start(struct stretches *stretches, const struct task *task, const struct action *action,
                   observed_fn *observed, void *arg)
{
    struct stretch *stretch = memory_new(1, sizeof *stretch);
    struct write *write = &stretch->fan_out.write;

    *stretch = (struct stretch){ .stretches = stretches, .observed = observed, .arg = arg };

    bool is_small = fan_out_prepare(&stretch->fan_out, task, action);
    write->done = is_small ? on_small_written : on_large_written;
    write->arg = stretch;
    if (is_small) {
        scheduler_write(stretches->scheduler, write);
        return;
    }
    if (STAILQ_EMPTY(&stretches->large))
        writer_send_apart(stretches->writer, write);
    STAILQ_INSERT_TAIL(&stretches->large, stretch, large);
}

void stretches_init(struct stretches *stretches, struct scheduler *scheduler, struct writer *writer)
{
    *stretches = (struct stretches){ .scheduler = scheduler, .writer = writer };
    STAILQ_INIT(&stretches->large);
}
