#include "run/endpoints.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/intake.h"
#include "store/closing.h"
#include "store/writer.h"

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
