/* support/outage.h - what a supplier's outage leaves behind: orders in doubt, of which it has only some. */
#pragma once

#include "test/support/stub.h"

/* The settings of a supplier `acme` that gives up after one round and is not known to remove duplicates. */
const char *outage_settings(const struct stub *stub);

/* Leaves `taken` + `lost` orders, o-1 and up, waiting for a person, and the supplier well again. */
void outage_happen(const struct daemon *daemon, const struct stub *stub, int taken, int lost);

/* Waits until every order has succeeded, and checks that the ledger has each of them once. */
void outage_assert_cleared(const struct daemon *daemon, const struct stub *stub, int orders);

/* From now on the supplier takes orders without a word, and answers no query. */
void outage_hide_orders(const struct stub *stub);

/* A daemon whose orders for `acme` have all failed: `lost-1`, `lost-2`, `rejected`, `withdrawn` and
 * `abandoned`. The supplier has only the last, and is well again. */
struct daemon *outage_with_failures(const struct stub *stub);

/* Checks that the ledger has gained `lost-1`, `lost-2`, and nothing else. */
void outage_assert_only_lost_retried(const struct stub *stub);
