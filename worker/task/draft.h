/* task/draft.h - what a caller asks for, read from JSON and checked. Pure. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"
#include "task/params.h"
#include "task/ties.h"

enum { DRAFT_MAX_SIZE = 1 << 20, DRAFT_MAX_ID = 200, BATCH_MAX_SIZE = 16 << 20, BATCH_MAX_DRAFTS = 1000 };

enum { DRAFT_MAX_DERIVED_ID = 2000, DRAFT_MAX_ORDER_ID = 500, DRAFT_MAX_LABELS = 32, DRAFT_FIELDS = 29 };

enum { DRAFT_MAX_QUEUE = 64, DRAFT_MAX_RETRIES = 100, DRAFT_MAX_TYPE = 200, DRAFT_MAX_ACCOUNT = 200 };

struct kind;

/* Strings are owned and decoded; spans borrow the source and are JSON. Absent ones are NULL. */
struct draft {
    const struct kind *kind;
    char *id, *text, *notify, *to, *order_id, *command, *queue, *type, *account, *traceparent;
    char *endpoint, *endpoint_uid;
    usec since, until; /* of a replay, like the next; 0 and FOREVER if absent */
    bool all;
    struct params params;
    struct ties ties;
    struct span labels, submitted_payload;
    struct span payload; /* what a run sends: see task_set_payload() */
    bool idempotent, has_retry_schedule;
    struct numbers retry_schedule;
    bool scheduled; /* has run_at or delay, so it waits in the queue */
    usec run_at, delay;
    usec duration; /* the field `for`; FOREVER if absent */
    int priority;
    struct span submitted[DRAFT_FIELDS]; /* each field as it came, for draft_write() */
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

/* The same for the name of a queue. */
bool draft_check_queue(struct span name, struct problem *problem);

enum draft_omit { DRAFT_OMIT_NOTHING = 0, DRAFT_OMIT_PAYLOAD = 1 << 0, DRAFT_OMIT_SCHEDULE = 1 << 1 };

/* Adds a valid draft's members, all but the id and the traceparent, to an open object. The kind is always
 * among them. */
void draft_write(struct buffer *out, const struct draft *draft, enum draft_omit omit);

/* The source of a valid draft with another id and without run_at, delay and traceparent, to free. */
char *draft_reissue(struct span source, const char *id);
