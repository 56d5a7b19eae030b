/* task/delivery/token_reply.h - reads a token server's reply (RFC 6749 section 5.1). Pure. */
#pragma once

#include "task/step.h"

enum { TOKEN_MAX_SIZE = 16 << 10 };

struct token_reply {
    char *token; /* to free, and fit for a header; NULL if the reply gave none */
    usec life;   /* from a second to a day */
};

struct token_reply token_reply_of(const struct observation *seen);
