/* run/intake.h - what requests are served with, and whether the worker can take on another. */
#pragma once

#include "run/life.h"

struct intake {
    const struct settings *settings;
    struct segment *segment;
    struct store *store;
    struct writer *writer;
    struct reader *reader;
    struct link *query_link;
    struct runs *runs;
    struct bulk_driver *bulk_driver;
    struct clerk *clerk;
    struct takes *takes;
    const struct reporter *reporter; /* which also has the lanes, the scheduler and the watches */
    const struct departure *departure;
};

/* Else a 503. */
bool intake_has_room(const struct intake *intake, struct problem *problem);

/* The 503 for a write that did not commit. `hint` is for one that may have. */
void intake_explain(enum write_outcome outcome, const struct problem *cause, const char *hint,
                    struct problem *problem);
