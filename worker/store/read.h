/* store/read.h - looks tasks up by id. The reads of one turn of the loop share one statement. */
#pragma once

#include <sys/queue.h>

#include "task/task.h"

struct store;

struct reader *reader_new(struct store *store);

/* Fails what is left. */
void reader_free(struct reader *reader);

/* Its connection, for other quick reads. */
struct link *reader_link(const struct reader *reader);

struct read {
    const char *tenant, *id;

    /* The task is the callback's to free. Both are NULL if there is no such task. A problem is a 503. */
    void (*done)(struct read *read, struct task *task, const struct problem *problem);
    void *arg;

    usec asked_at;
    struct task *found;
    TAILQ_ENTRY(read) queue;
};

/* The read and its strings must stay until it is answered. */
void reader_read(struct reader *reader, struct read *read);
