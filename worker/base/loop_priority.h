/* base/loop_priority.h - the priorities of a worker's loop.
 *
 * What frees a slot goes ahead of new requests. Else a crowd of clients would make every commit and every
 * call wait for all of them to be read, and the more they asked the less would get done. */
#pragma once

enum loop_priority {
    URGENT,
    LULL,     /* runs when nothing is urgent, and so shows that ordinary events are getting their turn */
    ORDINARY, /* libevent gives a new event the middle priority */
    LOOP_PRIORITIES = 2 * ORDINARY,
};
