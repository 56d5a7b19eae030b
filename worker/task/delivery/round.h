/* task/delivery/round.h - a delivery's next step: send, ask, wait, park or finish. Pure. */
#pragma once

#include "task/delivery/delivery.h"

/* Makes an empty record that of a delivery whose first send is in flight. Needs no task. */
void round_open(struct delivery *delivery);

/* For EVENT_START and EVENT_RESUMED. */
struct step round_begin(struct delivery *delivery);

/* For EVENT_OBSERVED. */
struct step round_continue(struct delivery *delivery);

/* The ends that the supplier's own word, the event's `seen`, brings about. */
struct step round_confirm(const struct delivery *delivery);
struct step round_reject(const struct delivery *delivery);

/* False for what was accepted as a webhook and has no order id, while the contract is `order`. */
bool round_can_send(const struct delivery *delivery);

/* Whether the draft has all that today's templates and key_in_body ask of it for such a call. */
bool round_can_fill(const struct delivery *delivery, enum call_type type);

/* Whether a first slot begins with the send. With OAuth a token comes first, and before any intent. */
bool round_opens_with_send(const struct supplier *supplier);
