/* task/delivery/catch_up.h - what has happened to a delivery while no worker looked at it. Pure. */
#pragma once

#include "task/delivery/delivery.h"

/* Before all else in an event: takes in a lost worker, a rewound store and today's settings. */
void catch_up(struct delivery *delivery);

/* Logs the call in flight, if there is one, as that of a worker that had lost the task by `taken_over`. */
void catch_up_on_takeover(struct record *record, usec taken_over);
