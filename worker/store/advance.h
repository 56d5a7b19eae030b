/* store/advance.h - the write that moves flows on where no other commit has: see advance.sql. */
#pragma once

#include "store/write.h"

/* What next_advance() says. */
struct flow_work {
    usec wait;   /* FOREVER if there is none; negative if a deadline has passed */
    usec oldest; /* by the store's wall clock, or 0 */
};

struct advance {
    struct write write; /* its owner sets `done` and `arg` */

    usec since; /* the `oldest` work that is known, or 0 */

    /* Called with the write's `arg` for each task that it ended. That has only what the log needs. */
    void (*ended)(void *arg, const struct task *task);
    struct words news; /* the owner's to free */
    struct flow_work next;
};

struct write *advance_write(struct advance *advance);
