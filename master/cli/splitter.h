/* master/cli/splitter.h - cuts a stream into drafts, holding no more than one of them. Pure.
 *
 * It takes JSON Lines, pretty-printed objects one after another, and arrays of either. It only finds where a
 * draft ends; whether it is valid is for draft_parse() to say. After a draft with no end it goes on at the
 * next line that starts with `{`. Inside an array nothing marks such a place, so there it gives up. */
#pragma once

#include "base/problem.h"

/* Starts out zeroed. */
struct splitter {
    struct buffer window;
    size_t used;
    int64_t lines_used;
    bool begun, ended, given_up;
    int64_t array_line; /* where the open array began, or 0 */

    /* While it skips what is broken. */
    int64_t broken_line, broken_last_line;
    struct problem why;
};

struct piece {
    struct span text; /* good until more is fed */
    int64_t line, last_line;
    struct problem problem; /* SPLIT_BROKEN */
};

enum split { SPLIT_DRAFT, SPLIT_BROKEN, SPLIT_HUNGRY, SPLIT_END };

/* Call it after SPLIT_HUNGRY. No bytes mean that the stream has ended. */
void splitter_feed(struct splitter *splitter, struct span bytes);
enum split splitter_next(struct splitter *splitter, struct piece *piece);
void splitter_free(struct splitter *splitter);
