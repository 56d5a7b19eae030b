/* task/draft.h - what a caller asks for, read from JSON and checked. Pure. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"

enum { DRAFT_MAX_SIZE = 1 << 20, DRAFT_MAX_ID = 200, BATCH_MAX_SIZE = 16 << 20, BATCH_MAX_DRAFTS = 1000 };

struct kind;

/* Strings are owned and decoded; spans borrow the source and are JSON. Absent ones are NULL. */
struct draft {
    const struct kind *kind;
    char *id, *text, *notify, *to, *order_id, *command;
    struct span labels, payload;
    bool scheduled; /* has run_at or delay, so it waits in the queue */
    usec run_at, delay;
    usec duration; /* the field `for`; FOREVER if absent */
    int priority;
};

enum draft_origin {
    DRAFT_NEW,
    DRAFT_STORED, /* its id may be one that taskwell derived: longer, and with a `~` */
};

/* On failure the problem is a 400 invalid_json or invalid_task, or a 413 too_large, and `id` is kept if it
 * could be read. Either way the draft is to be freed. */
bool draft_parse(struct draft *draft, struct span source, enum draft_origin origin, struct problem *problem);
void draft_free(struct draft *draft);

/* A 400 invalid_task unless the bytes are a valid id of that origin. */
bool draft_check_id(struct span id, enum draft_origin origin, struct problem *problem);

/* The source of a valid draft with another id and without run_at and delay, to free. */
char *draft_reissue(struct span source, const char *id);
