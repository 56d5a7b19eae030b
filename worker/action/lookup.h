/* action/lookup.h - getaddrinfo(), which blocks, in a thread of its own. */
#pragma once

struct lookup_answer {
    enum { LOOKUP_FAILED, LOOKUP_NO_SUCH_NAME, LOOKUP_FOUND } outcome;
    char addresses[1024]; /* such as "[2001:db8::1],192.0.2.1", the preferred first */
};

/* Returns a descriptor that becomes readable when the look-up is over, or -1. To close it is to give up. */
int lookup_start(const char *name);

/* Closes the descriptor. For -1 the look-up has failed. */
struct lookup_answer lookup_finish(int descriptor);
