/* shm/marks.h - the latest commits that this daemon saw, by which it knows a store that went back in time.
 *
 * They are a file in the state_dir that every process has mapped, so noting one is a store to memory and no
 * kill can lose it. A power cut can, so marks know whether they are complete. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shm/workers.h"

/* What the store had answered to one worker. Commits and renewals are numbered within their lease. */
struct mark {
    int64_t lease;
    int64_t commit, renewal; /* the latest of each; 0 if there was none */
    int64_t logged;          /* the log has all the tasks that the commits below this one ended */
    int32_t rewinds;         /* as the store counted them then */
    bool synchronous;        /* commits waited for a standby */
    bool complete;           /* the worker saw no later commit */
};

enum { MARKS_MAX = 2 * WORKERS_MAX };

struct marks;

/* For the master. A `folder` of -1 keeps them in memory only. Returns NULL and sets errno on failure. */
struct marks *marks_open(int folder, const char *instance);

/* For the master, once the workers are gone. */
void marks_close(struct marks *marks);

/* For the worker with that entry. Its predecessor's mark is kept, and the one before that is dropped. */
void marks_note(struct marks *marks, unsigned worker, const struct mark *mark);

size_t marks_list(const struct marks *marks, struct mark list[static MARKS_MAX]);
