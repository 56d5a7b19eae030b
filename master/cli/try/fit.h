/* master/cli/try/fit.h - whether what a supplier did agrees with its settings. Pure. */
#pragma once

#include "master/cli/try/roundtrip.h"

/* A roundtrip that was left out has no `supplier`. */
struct evidence {
    struct roundtrip send;
    struct roundtrip query; /* the last for that order */
    struct roundtrip decoy; /* the query for an order that does not exist */
    struct roundtrip resend;
    usec absent_after; /* how long after the send a query still missed the order; 0 if none did */
};

/* Sentences without secrets. The settings fit if there is no fault. */
struct fit {
    struct words faults, notes;
};

struct fit fit_of(const struct evidence *evidence);
void fit_free(struct fit *fit);

/* Whether the reply says that the supplier has the order, finished or not. */
bool fit_shows_order(const struct roundtrip *roundtrip);
