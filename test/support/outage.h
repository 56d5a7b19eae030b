/* support/outage.h - what a supplier's outage leaves behind: orders in doubt, of which it has only some. */
#pragma once

#include "test/support/stub.h"

/* The settings of a supplier `acme` that gives up after one round and is not known to remove duplicates. */
const char *outage_settings(const struct stub *stub);

/* Leaves `taken` + `lost` orders, o-1 and up, waiting for a person, and the supplier well again. */
void outage_happen(const struct daemon *daemon, const struct stub *stub, int taken, int lost);

/* Waits until every order has succeeded, and checks that the ledger has each of them once. */
void outage_assert_cleared(const struct daemon *daemon, const struct stub *stub, int orders);
