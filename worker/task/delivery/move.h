/* task/delivery/move.h - the ways in which a delivery uses its slot. Each makes its call if the round has
 * room for it now, and else waits or parks. Pure. */
#pragma once

#include "task/delivery/delivery.h"

#define FIRST_BACKOFF (100 * MILLISECOND)

struct step move_send(struct delivery *delivery);

/* A query or a precheck, which may be cut short by the round's end at no risk. */
struct step move_ask(struct delivery *delivery, enum call_type type, usec earliest);

struct step move_seek_control(struct delivery *delivery);

/* Whether a call at this moment would have to wait for its time, its rate or a token. */
bool move_must_wait(const struct delivery *delivery, usec moment);

/* These two never wait. The call may outlast the round. */
struct step move_act(const struct delivery *delivery, struct action action);
struct step move_call_in_full(struct delivery *delivery, enum call_type type);

/* Makes an empty record that of a delivery whose first send is in flight. Needs no task. */
void move_open(struct delivery *delivery);

/* False for what was accepted as a webhook and has no order id, while the contract is `order`. */
bool move_can_send(const struct delivery *delivery);

/* Whether the draft has all that today's templates, content_type and key_in_body ask for such a call. */
bool move_can_fill(const struct delivery *delivery, enum call_type type);

/* Whether a first slot begins with the send. With OAuth a token comes first, and before any intent. */
bool move_opens_with_send(const struct supplier *supplier);
