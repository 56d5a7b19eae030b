/* shm/queues.h - how the fullest queues stood when they were last counted, for the metrics. Users' code names
 * queues as it likes, so only so many are kept. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { QUEUES_COUNTED = 100, COUNTED_NAME_ROOM = 65 };

struct queue_figures {
    int64_t queued, ready, running, unknown, workers;
    int64_t oldest_age; /* of the ready jobs, in microseconds */
    bool paused;
};

struct counted_queue {
    char tenant[COUNTED_NAME_ROOM], name[COUNTED_NAME_ROOM]; /* from SQL, they may be any text */
    struct queue_figures figures;
};

struct counted_queues {
    struct counted_queue items[QUEUES_COUNTED];
    size_t count;
};
