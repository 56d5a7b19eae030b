#include "run/endpoints.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/intake.h"
#include "store/closing.h"
#include "store/writer.h"

#define SWEEP_PAUSE (5 * SECOND)

void run_ask_endpoints(const struct intake *intake, const struct endpoint_request *request)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        store_ask_endpoints(intake->store, intake->query_link, request);
    else
        request->done(request->arg, &problem);
}

struct closer {
    const struct intake *intake;
    struct closing closing;
    int64_t ended;
    closed_fn *done;
    void *arg;
};

static void on_ended(void *arg, const struct task *task)
{
    struct closer *closer = arg;
    atomic_llong *queued = &closer->intake->reporter->counters->queued;

    closer->ended++;
    *queued -= *queued > 0;
    report_outcome(closer->intake->reporter, task);
}

static void on_closed(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    struct closer *closer = ((struct closing *)write)->arg;

    (void)problem;
    if (outcome == WRITE_COMMITTED && closer->closing.count > 0 &&
        closer->intake->departure->why != LEAVING_FOR_STOP) {
        writer_send_apart(closer->intake->writer, closing_write(&closer->closing, on_closed));
        return;
    }
    if (closer->done != NULL)
        closer->done(closer->arg, closer->ended);
    free(closer->closing.tenant);
    free(closer->closing.name);
    free(closer);
}

void run_close_deliveries(const struct intake *intake, const char *tenant, const char *name, closed_fn *done,
                          void *arg)
{
    struct closer *closer = memory_new(1, sizeof *closer);

    *closer = (struct closer){ .intake = intake,
                               .closing = { .tenant = string_copy(tenant),
                                            .name = string_copy(name),
                                            .ended = on_ended,
                                            .arg = closer },
                               .done = done,
                               .arg = arg };
    writer_send_apart(intake->writer, closing_write(&closer->closing, on_closed));
}

static void on_swept_one(void *arg, int64_t ended)
{
    struct closing_sweep *sweep = arg;

    (void)ended;
    if (--sweep->pending == 0)
        periodic_rest(&sweep->periodic, SWEEP_PAUSE);
}

static void on_left_unclosed(void *arg, const struct endpoint_row *row)
{
    struct closing_sweep *sweep = arg;

    sweep->pending++;
    run_close_deliveries(sweep->intake, row->tenant, row->name, on_swept_one, sweep);
}

static void on_listed(void *arg, const struct problem *problem)
{
    (void)problem;
    on_swept_one(arg, 0);
}

static void begin_sweep(void *arg)
{
    struct closing_sweep *sweep = arg;

    sweep->pending = 1;
    if (sweep->intake->departure->why == LEAVING_NOT)
        run_ask_endpoints(sweep->intake, &(struct endpoint_request){ .verb = ENDPOINT_TO_CLOSE,
                                                                     .tenant = "",
                                                                     .name = "",
                                                                     .found = on_left_unclosed,
                                                                     .done = on_listed,
                                                                     .arg = sweep });
}

void closing_sweep_start(struct closing_sweep *sweep, const struct intake *intake)
{
    sweep->intake = intake;
    periodic_init(&sweep->periodic, store_loop(intake->store), begin_sweep, sweep);
    periodic_rest(&sweep->periodic, SWEEP_PAUSE);
}
