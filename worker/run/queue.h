/* run/queue.h - what this worker knows of the durable queue, and its claims on it.
 *
 * Polls and the worker's own commits say which lanes have due tasks. Claims ride in the shared commit: the
 * admission offers slots one by one, and the queue spends them on the highest priority, lanes taking turns.
 */
#pragma once

#include "run/lane.h"
#include "store/write.h"

struct runner;

struct queue *queue_new(struct runner *runner);
void queue_free(struct queue *queue);

/* NULL if the settings have no such lane. */
struct lane *queue_lane(struct queue *queue, const char *name);

/* The names of all lanes, separated by commas, to free. */
char *queue_lane_names(const struct queue *queue);

/* What a poll found; see store_poll(). */
void queue_found_due(struct queue *queue, const char *name, struct place head, bool served);

/* This worker has just left the task waiting. If it is due, it is claimed without waiting for a poll. */
void queue_expect(struct queue *queue, const struct task *task);

/* lane_enter() for a new submit, which gets only its share while older tasks wait for the same supplier. */
bool queue_overtake(struct queue *queue, struct lane *lane);

/* How many slots the queue could use now. */
unsigned queue_demand(struct queue *queue);

/* While a commit is being filled: adds one task to its claims, if any may start. Then sends the claims. */
bool queue_can_reserve(struct queue *queue);
bool queue_reserve(struct queue *queue);
void queue_send_claims(struct queue *queue);
