/* shm/lanes.h - what all workers must agree on about one supplier or command: how many tasks use it, how fast
 * it is called, and whether it is down. Times are monotonic microseconds. */
#pragma once

#include "shm/segment.h"

enum { LANES_MAX = 4096, LANE_NONE = -1, LANE_NAME_ROOM = 80 };

/* The lane's number, which stays the same across reloads. LANE_NONE if the table is full. */
int lanes_find(struct segment *segment, const char *name);

struct lane_limits {
    unsigned concurrent;
    int64_t spacing; /* between starts, or 0; starts may bunch within a tenth of a second */
};

/* Lets up to `count` tasks start and returns how many. A lane that is down lets in one probe at a time,
 * after a pause that doubles from one second up to five. */
unsigned lanes_enter(struct segment *segment, unsigned seat, int lane, struct lane_limits limits,
                     unsigned count, int64_t now);

/* How many lanes_enter() would let in. */
unsigned lanes_room(struct segment *segment, int lane, struct lane_limits limits, int64_t now);

void lanes_leave(struct segment *segment, unsigned seat, int lane, unsigned count);

/* Books calls against the rate beyond one for each start. Negative for starts that were not used, which also
 * lets an unused probe go again at once. */
void lanes_charge(struct segment *segment, int lane, struct lane_limits limits, int calls, int64_t now);

/* Five failures in a row take the lane down, and one good reply brings it back. */
void lanes_report(struct segment *segment, int lane, bool good, int64_t now);

struct lane_view {
    char name[LANE_NAME_ROOM];
    unsigned active;
    bool down;
};

/* False once `lane` is past the last. */
bool lanes_view(struct segment *segment, int lane, struct lane_view *view);
