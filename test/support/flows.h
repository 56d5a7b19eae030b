/* support/flows.h - the steps that stories about flows share. */
#pragma once

#include "test/support/orders.h"

/* The fields of a task that ends at once. */
#define SUCCEEDS "'text': 'x'"
#define FAILS "'kind': 'fail', 'text': 'x'"

/* taskwell.submit() in that session, with ' for " in the draft. The second gives the SQLSTATE, or "". */
void submit_by_sql(struct database *session, const char *format, ...) PRINTF_LIKE(2, 3);
const char *submit_error(struct database *session, const char *draft);

/* `ids` is a JSON array with ' for ", and no spaces. */
void assert_blocked(const struct daemon *daemon, const char *id, const char *ids);

struct reply *await_skipped(const struct daemon *daemon, const char *id);
struct reply *await_expired(const struct daemon *daemon, const char *id);

/* Returns once workers have looked at all that was left for them. */
void await_reviews(struct database *database);

/* Nothing is left of flows whose tasks have all finished. */
void await_no_leftovers(struct database *database);

/* Deletes all that retention could, and says whether no task that meets the SQL condition is left. */
bool is_pruned(struct database *database, const char *condition);
