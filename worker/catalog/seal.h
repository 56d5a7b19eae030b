/* catalog/seal.h - encrypts what an endpoint must keep secret, with AES-256-GCM under `secrets_key`.
 *
 * A sealed value is the id of its key, a dot, and in base64 the nonce, the ciphertext and the tag. It opens
 * only for the endpoint that it was sealed for. */
#pragma once

#include "catalog/supplier.h"

enum { SEAL_SHORTEST_KEY = 16 };

struct seal {
    const struct secrets *keys; /* the first seals, and any opens */
    const char *tenant, *endpoint;
};

/* Else a 409 not_configured. */
bool seal_has_key(const struct secrets *keys, struct problem *problem);

/* To free. There must be a key. */
char *seal_close(const struct seal *seal, struct span clear);

/* For seal_forget(). NULL if its key is missing or it was altered. */
char *seal_open(const struct seal *seal, struct span sealed);

/* Whether it is sealed under the first key. */
bool seal_is_current(const struct seal *seal, struct span sealed);

/* Wipes and frees. Takes NULL. */
void seal_forget(char *clear);

/* 32 random bytes in base64 after the prefix, for seal_forget(). */
char *seal_new_secret(const char *prefix);
