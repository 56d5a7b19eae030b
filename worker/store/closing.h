/* store/closing.h - ends some of the deliveries that wait for an endpoint; see sql/endpoints/close.sql. */
#pragma once

#include "store/write.h"

struct closing {
    struct write write; /* first, so that its callback finds the rest */
    char *tenant, *name;

    /* Called before the write is done, with what the log needs of each. */
    void (*ended)(void *arg, const struct task *task);
    void *arg;
    size_t count;
};

/* It must be sent apart. */
struct write *closing_write(struct closing *closing,
                            void (*done)(struct write *, enum write_outcome, const struct problem *));
