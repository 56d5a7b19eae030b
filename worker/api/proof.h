/* api/proof.h - whether a callback comes from its supplier. Pure. */
#pragma once

#include "catalog/supplier.h"

/* How far a Standard Webhooks timestamp may be from our clock, either way. */
#define PROOF_TOLERANCE (5 * MINUTE)

/* The headers of a request. Each is NULL if it is absent. */
struct proof {
    const char *id, *timestamp; /* webhook-id and webhook-timestamp */
    const char *value;          /* of proof_header() */
};

const char *proof_header(const struct supplier *supplier);

/* Else a 401. The time taken tells nothing of a secret. */
bool proof_check(const struct supplier *supplier, const struct proof *proof, struct span body, usec wall,
                 struct problem *problem);
