#include "master/workers.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "base/log.h"
#include "base/memory.h"
#include "master/process.h"
#include "master/spawner.h"
#include "master/throttle.h"
#include "shm/counters.h"
#include "shm/workers.h"

#define HUNG_AFTER (10 * SECOND)
#define ABSENCE (2 * SECOND)      /* a longer gap between two rounds means that we were not running */
#define SUCCESSOR_PATIENCE SECOND /* for it to reach the store, which may be down */
#define STOP_MARGIN (5 * SECOND)

/* Beyond two for each listener, for workers that reloads have replaced and that still have a task. */
enum { SPARE_ENTRIES = 28 };

enum role {
    ROLE_NONE,
    ROLE_SERVING,
    ROLE_REPLACED, /* serves until a successor can */
    ROLE_LEAVING,  /* was told to retire or stop */
    ROLE_DEAD,     /* reaped, but its entry is not free yet */
};

struct member {
    enum role role;
    pid_t pid;
    size_t position;
    int64_t lease;
    usec started_at, heartbeat;
    bool ready, killed;
    pid_t spawner; /* 0 if it has none */
};

struct workers {
    const struct workers_setup *setup;
    struct segment *segment;
    struct member members[WORKERS_MAX]; /* by entry */
    struct throttle *throttles;         /* by position */
    size_t position_count;
    usec tended_at, watching_since;
    usec stop_deadline; /* 0 unless stopping */
};

static bool is_alive(const struct member *member)
{
    return member->role != ROLE_NONE && member->role != ROLE_DEAD;
}

unsigned workers_most(size_t listeners)
{
    return 2 * (unsigned)listeners + SPARE_ENTRIES;
}

struct workers *workers_new(const struct workers_setup *setup)
{
    struct workers *workers = memory_new(1, sizeof *workers);

    workers->setup = setup;
    workers->segment = setup->worker.segment;
    workers->position_count = setup->listeners->count;
    workers->throttles = memory_new(workers->position_count, sizeof *workers->throttles);
    return workers;
}

void workers_free(struct workers *workers)
{
    if (workers == NULL)
        return;
    workers_signal(workers, SIGKILL);
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++) {
        if (is_alive(&workers->members[entry]))
            waitpid(workers->members[entry].pid, NULL, 0);
        spawner_end(workers->members[entry].spawner);
    }
    free(workers->throttles);
    free(workers);
}

void workers_signal(const struct workers *workers, int signal)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        if (is_alive(&workers->members[entry]))
            kill(workers->members[entry].pid, signal);
}

static _Noreturn void become_worker(const struct workers_setup *setup, size_t position, unsigned entry,
                                    int64_t lease, int spawner)
{
    struct worker_setup worker = setup->worker;
    sigset_t children;

    /* SIGINT stays blocked: a terminal sends it to us all, and the master answers it. */
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &children, NULL);

    isolation_attach(setup->isolation, spawner, setup->state_dir->folder);
    worker.number = entry;
    worker.lease = lease;
    worker.listener = listeners_keep_one(setup->listeners, position);
    int status = worker_run(&worker);
    log_flush();

    /* A thread may still be connecting, and would crash if exit() took its libraries apart. */
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    _exit(status);
}

static void put_off(struct throttle *throttle, const char *cause)
{
    log_error("WORKER_NOT_STARTED", "error", cause);
    throttle_note_end(throttle, false);
}

static void start_worker(struct workers *workers, size_t position, usec now)
{
    int64_t lease = state_dir_next_lease(workers->setup->state_dir);
    int entry = worker_entry_assign(workers->segment, lease);

    workers->throttles[position].started_at = now;
    if (entry < 0) {
        put_off(&workers->throttles[position], "too many replaced workers still have tasks");
        return;
    }
    const struct workers_setup *setup = workers->setup;
    int socket = -1;
    pid_t spawner = setup->isolation->needs_spawner ? spawner_start(setup->isolation, &socket) : 0;
    pid_t pid = spawner < 0 ? -1 : process_fork(setup->account, SIGKILL);

    if (pid == 0)
        become_worker(setup, position, (unsigned)entry, lease, socket);
    if (socket >= 0)
        close(socket);
    if (pid < 0) {
        put_off(&workers->throttles[position], strerror(errno));
        spawner_end(spawner);
        workers->members[entry].role = ROLE_DEAD;
        return;
    }
    worker_entry_set_pid(workers->segment, (unsigned)entry, pid);
    workers->members[entry] =
        (struct member){ ROLE_SERVING, pid, position, lease, .started_at = now, .spawner = spawner };
    log_info("WORKER_STARTED", "pid", LOG_NUMBER(pid));
}

static const struct member *server_at(const struct workers *workers, size_t position)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        if (workers->members[entry].role == ROLE_SERVING && workers->members[entry].position == position)
            return &workers->members[entry];
    return NULL;
}

static void fill_positions(struct workers *workers, usec now)
{
    for (size_t position = 0; position < workers->position_count; position++)
        if (server_at(workers, position) == NULL && throttle_allows(&workers->throttles[position], now))
            start_worker(workers, position, now);
}

static void read_entries(struct workers *workers)
{
    struct worker_view views[WORKERS_MAX];
    int64_t newest_lease;
    size_t count = worker_entries_list(workers->segment, views, &newest_lease);

    for (size_t i = 0; i < count; i++) {
        workers->members[views[i].number].heartbeat = views[i].heartbeat;
        workers->members[views[i].number].ready = views[i].ready;
    }
}

static void reap(struct workers *workers, struct member *member)
{
    int status;

    if (!is_alive(member) || waitpid(member->pid, &status, WNOHANG) <= 0)
        return;
    if (status == 0) {
        log_info("WORKER_ENDED", "pid", LOG_NUMBER(member->pid));
    } else {
        log_error("WORKER_DIED", "pid", LOG_NUMBER(member->pid), "ending", PROCESS_ENDING(status));
        counters_of(workers->segment)->worker_deaths++;
    }
    if (member->role == ROLE_SERVING)
        throttle_note_end(&workers->throttles[member->position], member->ready);
    spawner_end(member->spawner);
    member->spawner = 0;
    member->role = ROLE_DEAD;
}

/* Without it a worker can start no command, so it makes way as in a reload. A spawner that sees its worker
 * end exits with 0. One that dies before its worker is ready waits, lest the two be forked without pause. */
static void reap_spawner(struct member *member)
{
    int status;

    if (member->spawner == 0 || !member->ready || waitpid(member->spawner, &status, WNOHANG) <= 0)
        return;
    if (status != 0)
        log_error("SPAWNER_DIED", "pid", LOG_NUMBER(member->spawner), "ending", PROCESS_ENDING(status));
    member->spawner = 0;
    if (member->role == ROLE_SERVING)
        member->role = ROLE_REPLACED;
}

static void put_down(struct member *member, const char *reason)
{
    if (!is_alive(member) || member->killed)
        return;
    log_error("WORKER_HUNG", "pid", LOG_NUMBER(member->pid), "reason", reason);
    kill(member->pid, SIGKILL);
    member->killed = true;
}

/* The others were only waiting for it, and get their time afresh. */
static void put_down_lock_holder(struct workers *workers, pid_t holder)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        if (workers->members[entry].pid == holder)
            put_down(&workers->members[entry], "it keeps the shared lock");
    workers->watching_since = clock_monotonic();
}

static void bury_the_dead(struct workers *workers)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++) {
        struct member *member = &workers->members[entry];
        int stuck;

        reap(workers, member);
        reap_spawner(member);
        if (member->role != ROLE_DEAD)
            continue;
        if (segment_reclaim(workers->segment, entry, &stuck))
            *member = (struct member){ 0 };
        else
            put_down_lock_holder(workers, stuck);
    }
}

static bool is_hung(const struct workers *workers, const struct member *member, usec now)
{
    usec limit = now - HUNG_AFTER;

    return is_alive(member) && !member->killed && member->heartbeat < limit && member->started_at < limit &&
           workers->watching_since < limit;
}

static void end_the_hung(struct workers *workers, usec now)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++) {
        struct member *member = &workers->members[entry];

        if (workers->stop_deadline != 0 && now > workers->stop_deadline)
            put_down(member, "it did not stop in time");
        if (!is_hung(workers, member, now))
            continue;
        int holder = segment_stuck_holder(workers->segment);
        if (holder != 0)
            put_down_lock_holder(workers, holder);
        else
            put_down(member, "its heartbeat stopped");
    }
}

static bool has_successor(const struct workers *workers, const struct member *old, usec now)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++) {
        const struct member *next = &workers->members[entry];

        if (is_alive(next) && next->position == old->position && next->lease > old->lease &&
            (next->ready || (next->heartbeat != 0 && now > next->started_at + SUCCESSOR_PATIENCE)))
            return true;
    }
    return false;
}

static void retire_the_replaced(struct workers *workers, usec now)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++) {
        struct member *member = &workers->members[entry];

        if (member->role == ROLE_REPLACED && has_successor(workers, member, now)) {
            member->role = ROLE_LEAVING;
            kill(member->pid, SIGHUP);
        }
    }
}

/* If we were frozen, so most likely were the workers, and that time is not held against them. */
static void allow_for_absence(struct workers *workers, usec now)
{
    if (now - workers->tended_at > ABSENCE) {
        workers->watching_since = now;
        if (workers->stop_deadline != 0)
            workers->stop_deadline += now - workers->tended_at;
    }
    workers->tended_at = now;
}

void workers_tend(struct workers *workers)
{
    usec now = clock_monotonic();

    allow_for_absence(workers, now);
    read_entries(workers);
    bury_the_dead(workers);
    end_the_hung(workers, now);
    retire_the_replaced(workers, now);
    if (workers->stop_deadline == 0)
        fill_positions(workers, now);
}

bool workers_is_ready(const struct workers *workers)
{
    for (size_t position = 0; position < workers->position_count; position++) {
        const struct member *member = server_at(workers, position);

        if (member == NULL || !member->ready)
            return false;
    }
    return true;
}

static unsigned count_in(const struct workers *workers, enum role role)
{
    unsigned count = 0;

    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        count += workers->members[entry].role == role;
    return count;
}

bool workers_can_replace(const struct workers *workers)
{
    return WORKERS_MAX - count_in(workers, ROLE_NONE) + workers->position_count <=
           workers_most(workers->position_count);
}

void workers_replace(struct workers *workers)
{
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        if (workers->members[entry].role == ROLE_SERVING)
            workers->members[entry].role = ROLE_REPLACED;
    memset(workers->throttles, 0, workers->position_count * sizeof *workers->throttles);
}

bool workers_is_replacing(const struct workers *workers)
{
    return count_in(workers, ROLE_REPLACED) > 0;
}

void workers_stop(struct workers *workers)
{
    allow_for_absence(workers, clock_monotonic());
    workers->stop_deadline =
        workers->tended_at + worker_stop_limit(workers->setup->worker.settings) + STOP_MARGIN;
    for (unsigned entry = 0; entry < WORKERS_MAX; entry++)
        if (is_alive(&workers->members[entry]))
            workers->members[entry].role = ROLE_LEAVING;
    workers_signal(workers, SIGTERM);
}

bool workers_is_empty(const struct workers *workers)
{
    return count_in(workers, ROLE_NONE) == WORKERS_MAX;
}
