#include "master/crew.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/memory.h"
#include "master/process.h"
#include "master/throttle.h"
#include "shm/counters.h"
#include "shm/seats.h"

#define HUNG_AFTER (10 * SECOND)
#define ABSENCE (2 * SECOND)      /* a longer gap between two rounds means that we were not running */
#define SUCCESSOR_PATIENCE SECOND /* for it to reach the store, which may be down */
#define STOP_MARGIN (5 * SECOND)

enum role {
    ROLE_NONE,
    ROLE_SERVING,
    ROLE_REPLACED, /* serves until a successor can */
    ROLE_LEAVING,  /* was told to retire or stop */
    ROLE_DEAD,     /* reaped, but its seat is not free yet */
};

struct member {
    enum role role;
    pid_t pid;
    size_t position;
    int64_t lease;
    usec started_at, heartbeat;
    bool ready, killed;
};

struct crew {
    const struct crew_setup *setup;
    struct segment *segment;
    struct member members[SEATS_MAX]; /* by seat */
    struct throttle *throttles;       /* by position */
    size_t position_count;
    usec tended_at, watching_since;
    usec stop_deadline; /* 0 unless stopping */
};

static bool is_alive(const struct member *member)
{
    return member->role != ROLE_NONE && member->role != ROLE_DEAD;
}

struct crew *crew_new(const struct crew_setup *setup)
{
    struct crew *crew = memory_new(1, sizeof *crew);

    crew->setup = setup;
    crew->segment = setup->worker.segment;
    crew->position_count = setup->listeners->count;
    crew->throttles = memory_new(crew->position_count, sizeof *crew->throttles);
    return crew;
}

void crew_free(struct crew *crew)
{
    if (crew == NULL)
        return;
    crew_signal(crew, SIGKILL);
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (is_alive(&crew->members[seat]))
            waitpid(crew->members[seat].pid, NULL, 0);
    free(crew->throttles);
    free(crew);
}

void crew_signal(const struct crew *crew, int signal)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (is_alive(&crew->members[seat]))
            kill(crew->members[seat].pid, signal);
}

static _Noreturn void become_worker(const struct crew_setup *setup, size_t position, unsigned seat,
                                    int64_t lease)
{
    struct worker_setup worker = setup->worker;
    sigset_t children;

    /* SIGINT stays blocked: a terminal sends it to us all, and the master answers it. */
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &children, NULL);

    worker.seat = seat;
    worker.lease = lease;
    worker.listener = listeners_keep_one(setup->listeners, position);
    int status = worker_run(&worker);
    log_flush();
    exit(status);
}

static void put_off(struct throttle *throttle, const char *cause)
{
    log_error("WORKER_NOT_STARTED", "error", cause);
    throttle_note_end(throttle, false);
}

static void start_worker(struct crew *crew, size_t position, usec now)
{
    int64_t lease = home_next_lease(crew->setup->home);
    int seat = seats_assign(crew->segment, lease);

    crew->throttles[position].started_at = now;
    if (seat < 0) {
        put_off(&crew->throttles[position], "too many replaced workers still have tasks");
        return;
    }
    pid_t pid = process_fork(crew->setup->account, SIGKILL);
    if (pid == 0)
        become_worker(crew->setup, position, (unsigned)seat, lease);
    if (pid < 0) {
        put_off(&crew->throttles[position], strerror(errno));
        crew->members[seat].role = ROLE_DEAD;
        return;
    }
    seats_set_pid(crew->segment, (unsigned)seat, pid);
    crew->members[seat] = (struct member){ ROLE_SERVING, pid, position, lease, .started_at = now };
    log_info("WORKER_STARTED", "pid", LOG_NUMBER(pid));
}

static const struct member *server_at(const struct crew *crew, size_t position)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (crew->members[seat].role == ROLE_SERVING && crew->members[seat].position == position)
            return &crew->members[seat];
    return NULL;
}

static void fill_positions(struct crew *crew, usec now)
{
    for (size_t position = 0; position < crew->position_count; position++)
        if (server_at(crew, position) == NULL && throttle_allows(&crew->throttles[position], now))
            start_worker(crew, position, now);
}

static void read_seats(struct crew *crew)
{
    struct seat_view views[SEATS_MAX];
    int64_t newest_lease;
    size_t count = seats_list(crew->segment, views, &newest_lease);

    for (size_t i = 0; i < count; i++) {
        crew->members[views[i].seat].heartbeat = views[i].heartbeat;
        crew->members[views[i].seat].ready = views[i].ready;
    }
}

static void reap(struct crew *crew, struct member *member)
{
    int status;

    if (!is_alive(member) || waitpid(member->pid, &status, WNOHANG) <= 0)
        return;
    if (status == 0) {
        log_info("WORKER_ENDED", "pid", LOG_NUMBER(member->pid));
    } else {
        log_error("WORKER_DIED", "pid", LOG_NUMBER(member->pid), "ending", PROCESS_ENDING(status));
        counters_of(crew->segment)->worker_deaths++;
    }
    if (member->role == ROLE_SERVING)
        throttle_note_end(&crew->throttles[member->position], member->ready);
    member->role = ROLE_DEAD;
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
static void put_down_lock_holder(struct crew *crew, pid_t holder)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (crew->members[seat].pid == holder)
            put_down(&crew->members[seat], "it keeps the shared lock");
    crew->watching_since = clock_monotonic();
}

static void bury_the_dead(struct crew *crew)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++) {
        struct member *member = &crew->members[seat];
        int stuck;

        reap(crew, member);
        if (member->role != ROLE_DEAD)
            continue;
        if (segment_reclaim(crew->segment, seat, &stuck))
            *member = (struct member){ 0 };
        else
            put_down_lock_holder(crew, stuck);
    }
}

static bool is_hung(const struct crew *crew, const struct member *member, usec now)
{
    usec limit = now - HUNG_AFTER;

    return is_alive(member) && !member->killed && member->heartbeat < limit && member->started_at < limit &&
           crew->watching_since < limit;
}

static void end_the_hung(struct crew *crew, usec now)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++) {
        struct member *member = &crew->members[seat];

        if (crew->stop_deadline != 0 && now > crew->stop_deadline)
            put_down(member, "it did not stop in time");
        if (!is_hung(crew, member, now))
            continue;
        int holder = segment_stuck_holder(crew->segment);
        if (holder != 0)
            put_down_lock_holder(crew, holder);
        else
            put_down(member, "its heartbeat stopped");
    }
}

static bool has_successor(const struct crew *crew, const struct member *old, usec now)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++) {
        const struct member *next = &crew->members[seat];

        if (is_alive(next) && next->position == old->position && next->lease > old->lease &&
            (next->ready || (next->heartbeat != 0 && now > next->started_at + SUCCESSOR_PATIENCE)))
            return true;
    }
    return false;
}

static void retire_the_replaced(struct crew *crew, usec now)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++) {
        struct member *member = &crew->members[seat];

        if (member->role == ROLE_REPLACED && has_successor(crew, member, now)) {
            member->role = ROLE_LEAVING;
            kill(member->pid, SIGHUP);
        }
    }
}

/* If we were frozen, so most likely were the workers, and that time is not held against them. */
static void allow_for_absence(struct crew *crew, usec now)
{
    if (now - crew->tended_at > ABSENCE) {
        crew->watching_since = now;
        if (crew->stop_deadline != 0)
            crew->stop_deadline += now - crew->tended_at;
    }
    crew->tended_at = now;
}

void crew_tend(struct crew *crew)
{
    usec now = clock_monotonic();

    allow_for_absence(crew, now);
    read_seats(crew);
    bury_the_dead(crew);
    end_the_hung(crew, now);
    retire_the_replaced(crew, now);
    if (crew->stop_deadline == 0)
        fill_positions(crew, now);
}

bool crew_is_ready(const struct crew *crew)
{
    for (size_t position = 0; position < crew->position_count; position++) {
        const struct member *member = server_at(crew, position);

        if (member == NULL || !member->ready)
            return false;
    }
    return true;
}

static unsigned count_in(const struct crew *crew, enum role role)
{
    unsigned count = 0;

    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        count += crew->members[seat].role == role;
    return count;
}

void crew_replace(struct crew *crew)
{
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (crew->members[seat].role == ROLE_SERVING)
            crew->members[seat].role = ROLE_REPLACED;
    memset(crew->throttles, 0, crew->position_count * sizeof *crew->throttles);
}

bool crew_is_replacing(const struct crew *crew)
{
    return count_in(crew, ROLE_REPLACED) > 0;
}

void crew_stop(struct crew *crew)
{
    const struct server_settings *server = &crew->setup->worker.settings->server;

    allow_for_absence(crew, clock_monotonic());
    crew->stop_deadline = crew->tended_at + server->grace + server->db_timeout + STOP_MARGIN;
    for (unsigned seat = 0; seat < SEATS_MAX; seat++)
        if (is_alive(&crew->members[seat]))
            crew->members[seat].role = ROLE_LEAVING;
    crew_signal(crew, SIGTERM);
}

bool crew_is_empty(const struct crew *crew)
{
    return count_in(crew, ROLE_NONE) == SEATS_MAX;
}
