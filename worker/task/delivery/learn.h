/* task/delivery/learn.h - how doubt about a send arises, and what ends it. Pure. */
#pragma once

#include "task/delivery/delivery.h"

enum conclusion { CONCLUDED_NOTHING, CONCLUDED_CONFIRMED, CONCLUDED_REJECTED };

/* Before all else in an event: takes in a lost worker, a rewound store and today's settings. */
void learn_of_changes(struct delivery *delivery);

/* Logs the call in flight, if there is one, as that of a worker that had lost the task by `taken_over`. */
void learn_of_takeover(struct record *record, usec taken_over);

/* Notes a send that starts now, and the terms that it is made under. */
void learn_of_intent(struct delivery *delivery);

/* Takes in the reading of the call in flight, and moves that call to the log. Takes its reference. */
enum conclusion learn_from_call(struct delivery *delivery, struct reading *reading);

/* Takes in and logs the reading of a callback. Takes its reference. */
enum conclusion learn_of_callback(struct delivery *delivery, struct reading *reading);

/* Takes in whether the look-up that showed an unproven absence can be believed. */
void learn_of_proof(struct delivery *delivery, bool proved);
