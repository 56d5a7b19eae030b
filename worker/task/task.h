/* task/task.h - a task as the store holds it. Pure. */
#pragma once

#include "catalog/catalog.h"
#include "task/draft.h"
#include "task/state.h"

/* What a task that taskwell derived is to its parent. */
enum relation { RELATION_NONE, RELATION_RETRY, RELATION_NOTICE };

/* As the store spells them. RELATION_NONE has no name. */
const char *relation_name(enum relation relation);
enum relation relation_named(struct span name);

/* Owns all its strings. Absent strings are NULL, and absent moments are 0. Moments are by the store's wall
 * clock. */
struct task {
    char *tenant, *id, *request_id;
    char *traceparent;   /* one from SQL may be anything: see traceparent_checked() */
    char *kind, *target; /* with the tenant, its lane. The target is its supplier, command or queue */
    char *source;        /* the draft as it was submitted */
    struct draft draft;
    bool valid; /* false for a bad draft from taskwell.submit(); `draft` is then empty */

    char *parent;
    enum relation relation;
    char *announces;          /* the finished task that is its payload */
    int32_t rewind_since_end; /* the rewind that may have lost its retry, or 0 */
    bool retried;             /* its retry exists */
    bool contradicted;        /* by a callback, after it finished */
    char *key;                /* only if it does not follow from the draft, or callbacks look for it */

    char *inputs;      /* as it starts: a JSON object with the results of those in its `after` */
    char *payload;     /* see task_set_payload() */
    char *waiting_for; /* while it is blocked: a JSON array of ids */
    usec deadline;
    bool unfilled; /* its `fill` has failed, so it can be asked about but not sent */

    enum state state;
    bool cancel_requested;
    bool doubtful;   /* while Running: it is Unknown if its worker vanishes */
    char *progress;  /* JSON that only the kind reads */
    int32_t rewinds; /* the number of the last rewind of the store that may have lost what it did, or 0 */
    char *result, *error_code, *error_message;
    char *reason; /* why it waits or did not succeed */
    usec created_at, finished_at, due_at;
    usec started_at; /* when it first got a slot */

    int32_t runs;   /* how often it has given up a slot */
    int32_t fence;  /* raised by every write, so that a stale one is refused */
    usec placed_at; /* when it was last inserted or parked, which tells its runs apart */
};

/* A task that is not stored yet. The arguments are copied. Returns NULL with draft_parse()'s problem, and
 * then, unless `bad_id` is NULL, leaves there the draft's id to free, if it had one. */
struct task *task_new(const char *tenant, struct span source, enum draft_origin origin,
                      const char *request_id, struct problem *problem, char **bad_id);

/* The retry of a Failed or Cancelled task, not stored yet. NULL with a 409 not_retryable. */
struct task *task_retry(const struct task *task, const char *request_id, struct problem *problem);

/* Whether its retry may be made without force. Else a 409 unsafe. */
bool task_is_safe_to_retry(const struct task *task, struct problem *problem);

/* The 409 for a task whose id another has. Returns false. */
bool task_explain_conflict(const struct task *task, struct problem *problem);

/* Fills in `draft` and `valid` from `source`, for a task that the store has read. */
bool task_read_draft(struct task *task, struct problem *problem);

/* Gives a task that is about to run a payload in place of the draft's, and takes that over. Its key and its
 * JSON stay as they were. */
void task_set_payload(struct task *task, char *payload);

/* Does so by its `fill` and `inputs`, if it has the field. Else a 400 invalid_task, and it is `unfilled`. */
bool task_fill(struct task *task, struct problem *problem);

struct task *task_copy(const struct task *task);
void task_free(struct task *task);

enum task_view { TASK_WHOLE, TASK_WITHOUT_PAYLOAD };

/* Adds the task as the API shows it. A key that was never sent has the form in which the catalog, which may
 * be NULL, would send it. */
void task_write_under(struct buffer *out, const struct task *task, enum task_view view,
                      const struct catalog *catalog);
