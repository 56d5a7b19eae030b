/* store/advance.h - the write that moves flows on where no other commit has: see advance.sql. */
#pragma once

#include "store/write.h"

struct advance {
    struct write write; /* its owner sets `done` and `arg` */

    /* Called with the write's `arg` for each task that it ended. That has only what the log needs. */
    void (*ended)(void *arg, const struct task *task);
    struct words news; /* the owner's to free */
    usec until_next;   /* or FOREVER */
};

struct write *advance_write(struct advance *advance);
