/* support/orders.h - the steps that stories about deliveries share. */
#pragma once

#include "test/support/mock.h"
#include "test/support/support.h"

/* Time-outs that a loaded machine does not reach, for stories that are not about them. */
#define UNHURRIED "connect_timeout = 20s\nread_timeout = 30s\n"
#define ONE_ROUND "retry_schedule =\n"
#define QUICK_ROUNDS "retry_schedule = 50ms, 50ms, 50ms, 100ms, 100ms, 200ms, 200ms, 500ms, 1s, 2s, 4s, 8s\n"
#define FEW_ROUNDS "retry_schedule = 10ms, 10ms\n"

/* A daemon with one worker, and the stub as the supplier "acme" with these further settings. */
struct daemon *daemon_with_stub(const struct stub *stub, const char *settings);

/* Submits the task `id`, for an order of the same name, and asserts the 202. */
struct reply *place_order(const struct daemon *daemon, const char *id, const char *to);

/* Queues the tasks <prefix>1 to <prefix><count> in one batch, each for an order of the same name. */
void queue_orders(const struct daemon *daemon, const char *prefix, int count, const char *to);

/* The same for deliveries that the stub meets with that fault every time. */
void queue_faulty(const struct daemon *daemon, const char *prefix, int count, const char *to,
                  const char *fault);

/* Places an order with "acme" whose first send meets that fault, and awaits the need for a person. */
struct reply *leave_in_doubt(const struct daemon *daemon, const struct stub *stub, const char *id,
                             const char *fault);

/* Reloads, and returns once no worker has the old settings. */
void change_settings(struct daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);

/* What a supplier says to confirm that order as "S-1". It has ' for ". */
const char *confirmation(const char *id);

/* Polls until the task is Unknown and waits for a person. */
struct reply *await_person(const struct daemon *daemon, const char *id);

struct reply *resolve(const struct daemon *daemon, const char *id, const char *body);
struct reply *retry_task(const struct daemon *daemon, const char *id);

/* Polls until taskwell will do no more about the task by itself: it is finished, or waits for a person. */
struct reply *await_rest(const struct daemon *daemon, const char *id);

/* The supplier's entry in GET /suppliers. */
struct reply *supplier_named(const struct daemon *daemon, const char *name);

/* Its attempts in short: "send:disconnected query:absent send". */
const char *attempts_of(const struct reply *task);
#define assert_attempts(task, expected)                                                                      \
    do {                                                                                                     \
        const struct reply *task_ = (task);                                                                  \
        cr_assert(same(attempts_of(task_), expected), "not \"%s\": %.3000s", expected, task_->body);         \
    } while (0)

/* Awaits the task's success, and asserts that the ledger has its order once, under its key and reference. */
struct reply *await_confirmed(const struct daemon *daemon, const struct stub *stub, const char *id);
