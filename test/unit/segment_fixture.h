/* unit/segment_fixture.h - shared memory as the master makes it, with every worker entered. */
#pragma once

#include "shm/lanes.h"
#include "shm/slots.h"
#include "shm/workers.h"

/* Worker n has the lease FIRST_LEASE + n, and likewise its pid. */
enum { FIRST_LEASE = 100, FIRST_PID = 1000 };

extern struct segment *segment;

void segment_set_up(unsigned workers, unsigned slots);
void segment_tear_down(void);

/* What the master does once the worker has died. */
void reclaim(unsigned worker);

/* Returns how many it got. On a fresh table they are numbered from 0. */
unsigned take_slots(unsigned worker, unsigned count);

bool is_woken(unsigned worker);
