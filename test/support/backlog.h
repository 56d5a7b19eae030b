/* support/backlog.h - orders that wait while a copy of the store is made, and go out or are cancelled
 * afterwards. The copy then knows of neither. */
#pragma once

#include "test/support/support.h"

struct backlog {
    struct stub *stub;    /* it keeps duplicates */
    const char *server;   /* lines for [server] */
    int wanted, unwanted; /* the orders wanted-1 and up, and unwanted-1 and up */
};

/* The supplier is "acme". Its terms give every leave to resend that there is, which must not apply. */
const char *backlog_settings(const struct backlog *backlog, bool paused);

/* Starts a daemon with the supplier paused, and schedules the orders. */
struct daemon *backlog_begin(const struct backlog *backlog, struct database *database);

/* Cancels the unwanted orders, ends the pause, and waits until the supplier has each wanted one. */
void backlog_work_off(const struct backlog *backlog, struct daemon *daemon);

/* The daemon confirmed the wanted orders by asking, leaves the others to a person, and
 * sent none. */
void backlog_assert_held(const struct backlog *backlog, const struct daemon *daemon);

/* The daemon saw no rewind: it works the backlog off, and the orders go out unasked. */
void backlog_assert_not_held(const struct backlog *backlog, struct daemon *daemon);

/* Queues the orders <prefix>1 to <prefix><count>, each a task of the same name. */
void schedule_orders(const struct daemon *daemon, const char *prefix, int count, const char *to);

/* No order is in the ledger twice. One is there if a task for it succeeded, and not if all its tasks were
 * closed without effect. A supplier named "hook" takes webhooks, and is left out. */
void assert_ledger_agrees(struct database *database, const struct stub *stub);
