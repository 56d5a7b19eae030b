/* http/tls.h - the listener's certificate. The master loads it while it can still read the key. */
#pragma once

#include <openssl/types.h>

#include "base/problem.h"

/* Both files are PEM; `cert` may hold a chain. Returns a context for SSL_CTX_free(), or NULL. */
SSL_CTX *tls_load(const char *cert, const char *key, struct problem *problem);
