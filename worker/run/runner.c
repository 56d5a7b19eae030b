#include "run/runner.h"

#include <event2/event.h>
#include <stdlib.h>

#include "action/call.h"
#include "base/log.h"
#include "base/memory.h"
#include "run/bulk.h"
#include "run/endpoints.h"
#include "run/intake.h"
#include "run/jobs/clerk.h"
#include "run/jobs/takes.h"
#include "run/jobs/warden.h"
#include "run/renewer.h"
#include "run/upkeep.h"
#include "store/read.h"
#include "store/writer.h"

#define POLL_LOCK_TIMEOUT (200 * MILLISECOND)

struct runner {
    struct runner_setup setup;
    struct departure departure;
    struct intake intake;
    struct reporter reporter;
    struct link *poll_link;
    struct caller *caller, *endpoint_caller;
    struct stretches stretches;
    struct closing_sweep closing_sweep;
    struct flows *flows;
    struct poller *poller;
    struct recovery *recovery;
    struct renewer *renewer;
    struct upkeep *upkeep;
    struct warden *warden;
    struct event *wakeup;
};

static void on_wakeup(evutil_socket_t socket, short what, void *arg)
{
    struct runner *runner = arg;
    unsigned reasons = wakeup_take(runner->setup.segment, runner->setup.worker);

    (void)socket, (void)what;
    if (reasons & WAKEUP_SLOTS)
        scheduler_review(runner->reporter.scheduler);
    if (reasons & WAKEUP_TASKS)
        upkeep_look_for_changes(runner->upkeep);
    if (reasons & WAKEUP_LEASES)
        renewer_hurry(runner->renewer);
}

static void connect_to_store(struct runner *runner)
{
    const struct runner_setup *setup = &runner->setup;
    struct store *store =
        store_new(&(struct store_setup){ setup->loop, setup->settings, setup->db_url, setup->segment,
                                         setup->marks, setup->worker, setup->lease });

    runner->intake = (struct intake){
        .settings = setup->settings,
        .segment = setup->segment,
        .store = store,
        .writer = writer_new(store),
        .reader = reader_new(store),
        .query_link = store_link(store, (struct link_role){ "taskwell query", 0, ORDINARY, GUARD_READS }),
        .reporter = &runner->reporter,
        .departure = &runner->departure,
    };
    runner->poll_link =
        store_link(store, (struct link_role){ "taskwell poll", POLL_LOCK_TIMEOUT, URGENT, GUARD_WRITES });
}

static void on_endpoint_closed(void *arg, const char *tenant, const char *name)
{
    run_close_deliveries(arg, tenant, name, NULL, NULL);
}

static void prepare_for_tasks(struct runner *runner, struct lane_table *lanes)
{
    const struct runner_setup *setup = &runner->setup;
    struct intake *intake = &runner->intake;
    struct scheduler *scheduler = scheduler_new(&(struct scheduler_setup){
        &setup->settings->server, intake->store, intake->writer, lanes, setup->segment, setup->worker,
        runner->poll_link, on_endpoint_closed, intake });

    stretches_init(&runner->stretches, scheduler, intake->writer);
    runner->caller = caller_new(setup->loop);
    runner->endpoint_caller = caller_new_for_endpoints(setup->loop, &setup->settings->catalog);
    runner->reporter = (struct reporter){ counters_of(setup->segment), lanes, scheduler,
                                          watches_new(setup->loop, intake->reader) };
    intake->runs =
        runs_new(&(struct runs_setup){ .means = { intake->store, intake->query_link, runner->caller,
                                                  runner->endpoint_caller, &runner->stretches },
                                       .scheduler = scheduler,
                                       .reader = intake->reader,
                                       .reporter = &runner->reporter,
                                       .departure = &runner->departure });
}

static void start_periodic_work(struct runner *runner)
{
    const struct runner_setup *setup = &runner->setup;
    const struct intake *intake = &runner->intake;
    const struct reporter *reporter = &runner->reporter;

    runner->flows =
        flows_new(&(struct flows_setup){ intake->store, intake->writer, reporter, &runner->departure });
    runner->poller = poller_new(&(struct poller_setup){ intake->store, runner->poll_link, intake->query_link,
                                                        reporter->scheduler, reporter->lanes, setup->segment,
                                                        setup->worker, &runner->departure, runner->flows });
    runner->recovery = recovery_new(&(struct recovery_setup){ intake->store, intake->writer, setup->segment,
                                                              setup->instance, reporter, runner->poller });
    runner->renewer = renewer_new(&(struct renewer_setup){
        intake->store, intake->writer, reporter->scheduler, intake->runs, runner->poller, runner->recovery,
        reporter, &runner->departure, setup->instance, setup->settings->server.lease });
    closing_sweep_start(&runner->closing_sweep, intake);
    runner->upkeep =
        upkeep_new(&(struct upkeep_setup){ intake->store, intake->query_link, intake->reader, intake->runs,
                                           &runner->departure, setup->settings->server.retention });
    runner->intake.bulk_driver = bulk_driver_new(intake, setup->lease);
}

static void prepare_for_jobs(struct runner *runner)
{
    runner->intake.clerk = clerk_new(&runner->intake);
    runner->intake.takes = takes_new(&runner->intake, runner->poller);
    runner->warden = warden_new(&runner->intake, runner->poll_link, runner->poller);
}

struct runner *runner_new(const struct runner_setup *setup)
{
    struct lane_table *lanes = lane_table_new(&setup->settings->catalog, setup->segment, setup->lease);

    if (lanes == NULL) {
        log_error("WORKER_NOT_STARTED", "error",
                  "the daemon's workers have more than 65,536 suppliers and commands");
        return NULL;
    }

    struct runner *runner = memory_new(1, sizeof *runner);
    runner->setup = *setup;
    srand48(setup->lease);
    connect_to_store(runner);
    prepare_for_tasks(runner, lanes);
    start_periodic_work(runner);
    prepare_for_jobs(runner);
    runner->wakeup = memory_require(event_new(setup->loop, wakeup_fd(setup->segment, setup->worker),
                                              EV_READ | EV_PERSIST, on_wakeup, runner));
    event_priority_set(runner->wakeup, URGENT);
    event_add(runner->wakeup, NULL);
    return runner;
}

const struct intake *runner_intake(const struct runner *runner)
{
    return &runner->intake;
}

struct lane_table *runner_lanes(const struct runner *runner)
{
    return runner->reporter.lanes;
}

bool runner_knows_tenant(const struct runner *runner, const char *name)
{
    return poller_knows_tenant(runner->poller, name);
}

bool runner_is_ready(const struct runner *runner)
{
    return renewer_is_in_touch(runner->renewer) && runner->departure.why != LEAVING_FOR_STOP &&
           !counters_of(runner->setup.segment)->disk_is_full;
}

void runner_beat(struct runner *runner)
{
    worker_entry_beat(runner->setup.segment, runner->setup.worker, clock_monotonic());
    if (renewer_is_checking_for_long(runner->renewer))
        worker_entry_set_ready(runner->setup.segment, runner->setup.worker);
}

void runner_leave(struct runner *runner, enum leaving why)
{
    runner->departure.why = why;
    runner->departure.grace_ends = clock_monotonic() + runner->setup.settings->server.grace;
    scheduler_leave(runner->reporter.scheduler);
    takes_end_waits(runner->intake.takes);
    poller_hurry(runner->poller);
    runs_wind_down(runner->intake.runs);
    if (why == LEAVING_FOR_RELOAD)
        store_shrink_links(runner->intake.store);
}

bool runner_drain(struct runner *runner)
{
    struct runs *runs = runner->intake.runs;
    struct watches *watches = runner->reporter.watches;

    runs_wind_down(runs);
    if (runner->departure.why == LEAVING_FOR_RELOAD)
        store_shrink_links(runner->intake.store);
    if (runner->departure.why == LEAVING_FOR_STOP && runs_count(runs) == 0)
        watches_end_all(watches);
    return runs_count(runs) == 0 && watches_count(watches) == 0 && takes_are_drained(runner->intake.takes) &&
           scheduler_applicants(runner->reporter.scheduler) == 0 && store_load(runner->intake.store) == 0;
}

bool runner_end(struct runner *runner)
{
    return renewer_end(runner->renewer);
}

/* The links go first, since freeing one answers all that it still has. */
void runner_free(struct runner *runner)
{
    runner->departure.closing = true;
    event_free(runner->wakeup);
    scheduler_close(runner->reporter.scheduler);
    takes_end_waits(runner->intake.takes);
    watches_end_all(runner->reporter.watches);
    renewer_free(runner->renewer);
    link_free(runner->poll_link);
    link_free(runner->intake.query_link);
    writer_free(runner->intake.writer);
    reader_free(runner->intake.reader);

    bulk_driver_free(runner->intake.bulk_driver);
    clerk_free(runner->intake.clerk);
    takes_free(runner->intake.takes);
    warden_free(runner->warden);
    upkeep_free(runner->upkeep);
    periodic_free(&runner->closing_sweep.periodic);
    recovery_free(runner->recovery);
    poller_free(runner->poller);
    flows_free(runner->flows);
    runs_free(runner->intake.runs);
    watches_free(runner->reporter.watches);
    scheduler_free(runner->reporter.scheduler);
    lane_table_free(runner->reporter.lanes);
    caller_free(runner->caller);
    caller_free(runner->endpoint_caller);
    store_free(runner->intake.store);
    free(runner);
}
