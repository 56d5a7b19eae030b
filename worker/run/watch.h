/* run/watch.h - holds answers until their task is terminal or Unknown.
 *
 * This worker's own commits end the wait at once. Others' are found by looking: often at first, then less. */
#pragma once

#include "run/request.h"

struct event_base;
struct reader;

struct watches *watches_new(struct event_base *loop, struct reader *reader);
void watches_free(struct watches *watches);
size_t watches_count(const struct watches *watches);

enum asked { ASKED_TO_READ, ASKED_TO_WRITE, ASKED_AND_CREATED };

/* Answers the request with the task, now or after its `wait`. A task that was created is answered as such
 * whatever becomes of the store meanwhile. */
void watches_answer(struct watches *watches, const struct task_request *request, const struct task *task,
                    enum asked asked);

/* Whether a request waits for a task with this id, of any tenant. */
bool watches_have(struct watches *watches, const char *id);

/* The store has shown this row. */
void watches_notice(struct watches *watches, const struct task *row);

/* Each ends waits early. */
void watches_end(struct watches *watches, const void *request_arg);
void watches_end_all(struct watches *watches);

/* Ended waits whose last read is under way. Thousands can end at once, and that is no overload. */
size_t watches_ending(const struct watches *watches);
