/* catalog/command.h - a program that tasks may run. */
#pragma once

#include "base/clock.h"
#include "base/lists.h"

struct command {
    char *name;
    struct words argv; /* items[count] is NULL */
    char *user;        /* NULL if not set */
    usec timeout;
    int64_t max_concurrent; /* 0 if not set */
    bool idempotent;
};
