/* store/jobs/move.h - the write that commits what was decided about jobs. */
#pragma once

#include "store/write.h"
#include "task/job/job.h"

struct store;

/* What a job adds to the weight of a write, beside its result. */
enum { MOVE_WEIGHT = 256 };

struct job_key {
    const char *tenant, *id;
};

struct job_save {
    struct save save; /* a renewal leaves its task as it is */
    struct job_step step;
};

/* See move_jobs(). */
struct job_moves {
    struct write write; /* first; the caller sets its `done` and `arg` */
    struct store *store;
    struct job_save **saves;
    size_t count;
    bool was_sent; /* if it is sent again, it may have met a lock */
};

struct write *job_moves_write(struct job_moves *moves);
