/* task/delivery/park.h - the ways in which a delivery that is not done leaves its slot. Pure. */
#pragma once

#include "task/delivery/delivery.h"

/* The first, and one for each wait of the retry_schedule. */
int64_t park_scheduled_rounds(const struct delivery *delivery);

/* A wait, lengthened at random by up to a fifth. */
usec park_jittered(const struct delivery *delivery, usec wait);

/* With no change to its rounds. */
struct step park_for(struct delivery *delivery, usec delay);

/* The round is spent. Waits for the next one; after the last, fails or calls a person. */
struct step park_after_round(struct delivery *delivery);

/* The round goes on when the task next has a slot, with the sends that it has left. */
struct step park_within_round(struct delivery *delivery, usec delay);

/* The same, but what it has heard is kept. Under a slow rate it would else only ever ask again. */
struct step park_for_pace(struct delivery *delivery);

/* Until the settings can make its next call. It looks again after as long as it has lived, within bounds. */
struct step park_for_settings(struct delivery *delivery, const char *reason);

/* After a failed fetch, which costs no round. The supplier's health keeps many from asking at once. */
struct step park_for_token(struct delivery *delivery);

/* Makes the delivery due at once, for a round that the schedule does not pay for. */
struct step park_with_free_round(struct delivery *delivery);

/* While a callback may still come, only until that time is over. */
struct step park_for_person(struct delivery *delivery);
