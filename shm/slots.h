/* shm/slots.h - caps the active tasks over all workers, and shares the slots fairly between them.
 *
 * The table is the truth and the semaphore is its count. A slot is either free, or held by one seat. */
#pragma once

#include "shm/segment.h"

enum { SLOT_NONE = -1, SLOT_TENANT_ROOM = 65, SLOT_ID_ROOM = 256 };

/* A slot that was given to the seat, else a free one, else SLOT_NONE. Never waits for one. */
int slots_take(struct segment *segment, unsigned seat);

/* Says how many more slots the seat could use now. Free slots go to it at once, with a WAKEUP_SLOTS, so that
 * none is missed. Slots that it was given and has not taken are released if they exceed the count. */
void slots_want(struct segment *segment, unsigned seat, unsigned count);

/* Gives the slot to the seat that wants one and holds the fewest, another seat winning a tie, lowers that
 * seat's want and rings WAKEUP_SLOTS. If no seat wants it, it becomes free. */
void slots_release(struct segment *segment, unsigned seat, int slot);

/* How many of its slots the seat should release rather than use again, because seats that want one hold
 * none, or at least two fewer. */
unsigned slots_owed(struct segment *segment, unsigned seat);

/* A few slots do the most in one seat's commits, since half a batch costs nearly as much as a whole one. So
 * seats whose commits are quick ask for a turn before each. While one has the turn, slots are owed and given
 * to it first. The turn moves on after some milliseconds if another seat wants slots, and lapses if it is not
 * asked for again. Returns false if it is another seat's. A table with enough slots to split has no turns. */
bool slots_seek_turn(struct segment *segment, unsigned seat);

/* Names the task in a held slot. Names that do not fit are cut. */
void slots_label(struct segment *segment, int slot, const char *tenant, const char *id);

/* Rings WAKEUP_TASKS at each seat that holds a slot for this task. */
void slots_ring_holder(struct segment *segment, const char *tenant, const char *id);

struct slot_view {
    int pid;
    char tenant[SLOT_TENANT_ROOM], id[SLOT_ID_ROOM]; /* empty until it is labelled */
};

/* Lists the held slots. `views` has room for every slot. */
size_t slots_list(struct segment *segment, struct slot_view *views);
unsigned slots_active(struct segment *segment);
