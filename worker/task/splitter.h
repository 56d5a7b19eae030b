/* task/splitter.h - cuts a batch or a file into drafts, and needs to see no more than one at a time. Pure.
 *
 * It takes JSON Lines, pretty-printed objects one after another, and arrays of either. It only finds where a
 * draft ends; whether it is valid is for draft_parse() to say. A draft with no end costs its own lines. In an
 * array nothing marks where the next one begins, so there it is fatal. */
#pragma once

#include "base/problem.h"

struct piece {
    struct span text; /* SPLIT_DRAFT: a part of `rest` */
    int64_t line, last_line;
    struct problem problem; /* SPLIT_BROKEN and SPLIT_FATAL */
};

/* Starts out zeroed but for the first two, which the caller renews after SPLIT_HUNGRY. */
struct splitter {
    struct span rest; /* the input that is not used up */
    bool more;        /* input will follow it */

    int64_t lines_used;
    int64_t array_line; /* where the open array began, or 0 */
    size_t overrun;     /* how much of `rest` a draft with no end seemed to include */
    bool begun;

    /* While it skips what is broken. */
    struct piece broken;
    char last_byte, last_visible;
};

/* Nothing follows the last two. */
enum split { SPLIT_DRAFT, SPLIT_BROKEN, SPLIT_HUNGRY, SPLIT_FATAL, SPLIT_END };

enum split splitter_next(struct splitter *splitter, struct piece *piece);
