/* task/delivery/round.h - a delivery's next step: send, ask, wait, park or finish. Pure. */
#pragma once

#include "task/delivery/delivery.h"

/* For EVENT_START and EVENT_RESUMED. */
struct step round_begin(struct delivery *delivery);

/* For EVENT_OBSERVED. */
struct step round_continue(struct delivery *delivery);

/* The ends that the supplier's own word, the event's `seen`, brings about. */
struct step round_confirm(const struct delivery *delivery);
struct step round_reject(const struct delivery *delivery);
