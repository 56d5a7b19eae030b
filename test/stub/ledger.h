/* stub/ledger.h - the orders that the stub has taken: a table in memory, and the file it is rebuilt from.
 *
 * The file has a line for each send that reached an order, with these fields parted by tabs:
 *
 *     time, `order` or `repeat`, supplier, key, order id, supplier's order id, SHA-256 of the body
 *
 * Within a field, a tab, a newline and a backslash are written \t, \n and \\. */
#pragma once

#include "base/problem.h"

enum { DIGEST_ROOM = 65, REFERENCE_ROOM = 24 };

struct order {
    const char *supplier, *key, *order_id;
    char reference[REFERENCE_ROOM], digest[DIGEST_ROOM];
    int64_t requests;
    struct order *next;      /* in the order of arrival */
    struct order *colliding; /* in the table */
    char strings[];
};

struct ledger;

/* Reads the file back, less a last line that a crash cut short. */
struct ledger *ledger_open(const char *path, struct problem *problem);
void ledger_close(struct ledger *ledger);

const struct order *ledger_first(const struct ledger *ledger);

/* The first order under that key, or NULL. */
struct order *ledger_find(const struct ledger *ledger, const char *supplier, const char *key);

/* Neither is durable, and nobody may be told of it, before ledger_sync(). */
struct order *ledger_add(struct ledger *ledger, const char *supplier, const char *key, const char *order_id,
                         const char *digest);
void ledger_repeat(struct ledger *ledger, struct order *order);

/* Ends the process if the file cannot take the lines. */
void ledger_sync(struct ledger *ledger);
