/* schedule/scheduler.h - fills one commit after another: with the writes that wait, and with the tasks that
 * the plan gives a slot. An idle worker adds no delay, and a busy one batches by itself. */
#pragma once

#include "schedule/applicants.h"
#include "schedule/levels.h"
#include "settings/settings.h"

struct link;
struct store;
struct writer;

struct scheduler_setup {
    const struct server_settings *server;
    struct store *store;
    struct writer *writer;
    struct lane_table *lanes;
    struct segment *segment;
    unsigned worker;

    /* For endpoints; see endpoint_lanes.h. */
    struct link *link;
    void (*closed)(void *arg, const char *tenant, const char *name);
    void *arg;
};

struct scheduler *scheduler_new(const struct scheduler_setup *setup);

/* Nothing is committed before this. `start` gets each task that is claimed. */
void scheduler_open(struct scheduler *scheduler, start_fn *start, void *arg);

/* Claims no more. */
void scheduler_leave(struct scheduler *scheduler);

/* Turns away all applicants, and commits no more. Call it before the writer is freed, and free it after. */
void scheduler_close(struct scheduler *scheduler);
void scheduler_free(struct scheduler *scheduler);

/* Puts the write in the next commit. */
void scheduler_write(struct scheduler *scheduler, struct write *write);

void scheduler_apply(struct scheduler *scheduler, struct lane *lane, struct applicant *applicant);
size_t scheduler_applicants(const struct scheduler *scheduler);

/* The level has ready tasks, none of them before `head`; see levels_add(). */
void scheduler_expect(struct scheduler *scheduler, const struct level_key *level, usec head, bool allowed);

/* Shows such news first to another, who returns true if the level's tasks need no slot. */
typedef bool divert_fn(void *arg, const struct level_key *level, usec head);
void scheduler_divert(struct scheduler *scheduler, divert_fn *divert, void *arg);

/* Those that their target holds back do not count. */
bool scheduler_has_levels(const struct scheduler *scheduler);

/* Something that tasks wait for may have come free. */
void scheduler_review(struct scheduler *scheduler);
