/* store/control.h - finds an order that a supplier is known to have. */
#pragma once

#include "store/transaction.h"

struct control_lookup {
    struct transaction transaction;
    struct task *found; /* the caller's to free; NULL if there is none */
};

void store_find_control(struct store *store, struct link *link, struct control_lookup *lookup,
                        const struct task *task, const struct control_search *search);
