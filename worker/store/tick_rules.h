/* store/tick_rules.h - stores, reads and deletes schedules. Polls make their ticks: see sql/ticks/make.sql.
 */
#pragma once

#include "store/transaction.h"
#include "task/tick_rule.h"

struct tick_rule_call {
    struct transaction transaction;
    struct tick_rule_request request;
    int status; /* see sql/ticks/schedules.sql; 0 if there was no schedule */
    bool more;  /* a listing has another page */
};

/* Of the request's pointers it keeps only `found` and `arg`. */
void store_ask_tick_rules(struct store *store, struct link *link, struct tick_rule_call *call);
