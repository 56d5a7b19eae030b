/* action/signature.h - signs a request as Standard Webhooks says. */
#pragma once

#include "base/text.h"

enum { SIGNATURE_MAC_SIZE = 32 };

/* The HMAC-SHA256 of the head and then the body. */
void signature_mac(unsigned char mac[static SIGNATURE_MAC_SIZE], struct span key, struct span head,
                   struct span body);

/* Adds "v1,SIGNATURE" for each word of `secrets`, each after a space. A secret is base64, usually after
 * "whsec_"; one that is not is used as it stands. */
void signature_add(struct buffer *out, const char *secrets, const char *id, int64_t seconds,
                   struct span body);
