/* task/delivery/learn.h - how doubt about a send arises, and what ends it. Pure. */
#pragma once

#include "task/delivery/delivery.h"

enum conclusion { CONCLUDED_NOTHING, CONCLUDED_CONFIRMED, CONCLUDED_REJECTED };

/* Makes today's settings the terms of the order. */
void learn_of_terms(struct delivery *delivery);

/* Counts one more request that may have arrived, and that ended then. */
void learn_of_doubt(struct record *record, usec ended);

/* Takes in what became of the send in flight. Call it before that is logged. */
void learn_of_request(struct record *record, const struct reading *reading, bool sent, usec ended);

/* Notes a send that starts now, and the terms that it is made under. */
void learn_of_intent(struct delivery *delivery);

/* Takes in the reading of the call in flight, and moves that call to the log. Takes its reference. */
enum conclusion learn_from_call(struct delivery *delivery, struct reading *reading);

/* Takes in and logs the reading of a callback. Takes its reference. */
enum conclusion learn_of_callback(struct delivery *delivery, struct reading *reading);

/* Takes in whether the look-up that showed an unproven absence can be believed. */
void learn_of_proof(struct delivery *delivery, bool proved);
