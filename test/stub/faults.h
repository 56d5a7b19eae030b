/* stub/faults.h - the ways in which the stub can be told to misbehave, and which of them are armed. Pure. */
#pragma once

#include "base/json.h"

/* What becomes of a reply. */
enum manner { SEND_REPLY, HOLD_REPLY, DROP_REPLY, TRUNCATE_REPLY };

struct fault {
    const char *mode;
    bool on_lookups;  /* rather than on sends */
    bool refuses;     /* no order is made */
    bool wrong_order; /* the reply names another order */
    int status;       /* in place of the usual one, or 0 */
    const char *body; /* likewise, or NULL */
    enum manner manner;
    int64_t retry_after; /* seconds, or 0 for no such header */
};

struct armed {
    struct fault fault;
    int64_t count;
};

/* Starts out zeroed. */
struct faults {
    struct armed *armed;
    size_t count;
    char **bodies; /* kept to the end, since a held reply may outlast its fault */
    size_t body_count;
};

/* False if there is no such mode. */
bool fault_named(const struct json *name, struct fault *fault);

/* Takes {"mode", "count", "retry_after", "status", "body"}. They queue up; a count of 0 disarms the mode. */
bool faults_arm(struct faults *faults, const struct json *order, struct problem *problem);

/* Uses up the next that applies. With none, all its fields are zero. */
struct fault faults_take(struct faults *faults, bool is_lookup);

void faults_free(struct faults *faults);
