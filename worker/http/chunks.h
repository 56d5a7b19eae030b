/* http/chunks.h - follows the framing of what a client sends, to notice a chunk-size line that is too long.
 * evhttp has no limit for it, searches all of it again after each read, and does not show where it is. Pure.
 */
#pragma once

#include "base/text.h"

enum { CHUNK_LINE_MAX = 1024 };

/* One for each connection. Starts out zeroed. */
struct chunk_watch {
    bool in_chunks, wants_chunks;
    uint64_t length;  /* that the head has declared so far */
    uint64_t to_skip; /* bytes of a body or a chunk */
    size_t line_size, kept;
    char line[48]; /* its start, without white space */
};

/* False once a chunk-size line has passed the limit. */
bool chunk_watch_feed(struct chunk_watch *watch, struct span bytes);
