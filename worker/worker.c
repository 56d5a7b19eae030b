#include "worker/worker.h"

#include <event2/event.h>
#include <signal.h>

#include "api/api.h"
#include "base/log.h"
#include "base/loop_priority.h"
#include "base/memory.h"
#include "run/runner.h"
#include "task/command.h"

#define HEARTBEAT (250 * MILLISECOND)
#define DRAIN_CHECK (5 * MILLISECOND)

enum { ORDINARY_EVENTS_BETWEEN_POLLS = 64 };

static const int signals[] = { SIGTERM, SIGHUP, SIGUSR1 };

struct worker {
    const struct worker_setup *setup;
    struct event_base *loop;
    struct event *tick, *signal_events[COUNT_OF(signals)];
    struct runner *runner;
    struct api *api;
    enum leaving leaving;
    usec left_at, beaten_at;
    bool done;
};

static void tick_every(struct worker *worker, usec period)
{
    struct timeval delay = clock_timeval(period);

    event_add(worker->tick, &delay);
}

usec worker_stop_limit(const struct settings *settings)
{
    return settings->server.grace + (settings->catalog.command_count > 0 ? COMMAND_NOTICE : 0) +
           settings->server.db_timeout;
}

static bool is_out_of_time(const struct worker *worker, usec now)
{
    return worker->leaving == LEAVING_FOR_STOP &&
           now >= worker->left_at + worker_stop_limit(worker->setup->settings);
}

static void on_tick(evutil_socket_t socket, short what, void *arg)
{
    struct worker *worker = arg;
    usec now = clock_monotonic();

    (void)socket, (void)what;
    if (now - worker->beaten_at >= HEARTBEAT / 2) {
        worker->beaten_at = now;
        runner_beat(worker->runner);
        settings_refresh_secrets(worker->setup->settings);
        log_flush(); /* under overload one turn of the loop may never end */
    }
    if (worker->leaving)
        worker->done =
            (runner_drain(worker->runner) && api_is_drained(worker->api) && runner_end(worker->runner)) ||
            is_out_of_time(worker, now);
    if (worker->done)
        event_base_loopbreak(worker->loop);
}

static void leave(struct worker *worker, enum leaving why)
{
    if (why <= worker->leaving)
        return;
    worker->leaving = why;
    worker->left_at = clock_monotonic();
    api_leave(worker->api, why);
    runner_leave(worker->runner, why);
    if (why == LEAVING_FOR_STOP)
        tick_every(worker, DRAIN_CHECK);
}

static void on_signal(evutil_socket_t signal, short what, void *arg)
{
    (void)what;
    if (signal == SIGUSR1)
        log_reopen();
    else
        leave(arg, signal == SIGTERM ? LEAVING_FOR_STOP : LEAVING_FOR_RELOAD);
}

static void mask_signals(int how)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&set, signals[i]);
    pthread_sigmask(how, &set, NULL);
}

static struct event_base *loop_new(void)
{
    struct event_config *config = memory_require(event_config_new());

    /* The change list saves two system calls a request. It is safe as long as no descriptor is duplicated. */
    event_config_set_flag(config, EVENT_BASE_FLAG_EPOLL_USE_CHANGELIST | EVENT_BASE_FLAG_NOLOCK |
                                      EVENT_BASE_FLAG_IGNORE_ENV);
    event_config_set_max_dispatch_interval(config, NULL, ORDINARY_EVENTS_BETWEEN_POLLS, ORDINARY);
    struct event_base *loop = memory_require(event_base_new_with_config(config));
    event_base_priority_init(loop, LOOP_PRIORITIES);
    event_config_free(config);
    return loop;
}

static bool set_up(struct worker *worker)
{
    const struct worker_setup *setup = worker->setup;

    worker->loop = loop_new();
    worker->runner = runner_new(&(struct runner_setup){ .loop = worker->loop,
                                                        .settings = setup->settings,
                                                        .segment = setup->segment,
                                                        .marks = setup->marks,
                                                        .worker = setup->number,
                                                        .lease = setup->lease,
                                                        .instance = setup->instance,
                                                        .db_url = setup->db_url });
    if (worker->runner == NULL)
        return false;
    worker->api = api_new(&(struct api_setup){ .loop = worker->loop,
                                               .settings = setup->settings,
                                               .segment = setup->segment,
                                               .runner = worker->runner,
                                               .listener = setup->listener,
                                               .tls = setup->tls });
    worker->tick = memory_require(event_new(worker->loop, -1, EV_PERSIST, on_tick, worker));
    tick_every(worker, HEARTBEAT);
    on_tick(-1, 0, worker);

    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        worker->signal_events[i] = memory_require(evsignal_new(worker->loop, signals[i], on_signal, worker));
        event_add(worker->signal_events[i], NULL);
    }
    mask_signals(SIG_UNBLOCK);
    return true;
}

static void tear_down(struct worker *worker)
{
    mask_signals(SIG_BLOCK);
    runner_free(worker->runner);
    api_free(worker->api);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(worker->signal_events[i]);
    event_free(worker->tick);
    event_base_free(worker->loop);
}

int worker_run(const struct worker_setup *setup)
{
    struct worker worker = { .setup = setup };

    signal(SIGPIPE, SIG_IGN);
    log_gather();
    if (!set_up(&worker))
        return 1;
    while (!worker.done && event_base_loop(worker.loop, EVLOOP_ONCE) == 0)
        log_flush();
    tear_down(&worker);
    log_flush();
    return worker.done ? 0 : 1;
}
