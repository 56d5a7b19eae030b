#include "http/chunks.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define LENGTH_HEADER "Content-Length:"

/* Trailers pass for a head that declares no body. */
static void take_head_line(struct chunk_watch *watch)
{
    if (watch->kept == 0) {
        *watch = (struct chunk_watch){ .in_chunks = watch->wants_chunks,
                                       .to_skip = watch->wants_chunks ? 0 : watch->length };
    } else if (strncasecmp(watch->line, LENGTH_HEADER, strlen(LENGTH_HEADER)) == 0) {
        watch->length = strtoull(watch->line + strlen(LENGTH_HEADER), NULL, 10);
    } else if (strcasecmp(watch->line, "Transfer-Encoding:chunked") == 0) {
        watch->wants_chunks = true;
    }
}

static void take_line(struct chunk_watch *watch)
{
    watch->line[watch->kept] = '\0';
    if (!watch->in_chunks) {
        take_head_line(watch);
    } else if (watch->kept > 0) {
        watch->to_skip = strtoull(watch->line, NULL, 16);
        watch->in_chunks = watch->to_skip > 0;
    }
    watch->line_size = watch->kept = 0;
}

bool chunk_watch_feed(struct chunk_watch *watch, struct span bytes)
{
    while (bytes.at != NULL && bytes.size > watch->to_skip) {
        bytes = span_after(bytes, watch->to_skip);
        watch->to_skip = 0;

        struct span part = span_cut(&bytes, '\n');
        for (size_t i = 0; i < part.size && watch->kept + 1 < sizeof watch->line; i++)
            if ((unsigned char)part.at[i] > ' ')
                watch->line[watch->kept++] = part.at[i];
        watch->line_size += part.size;
        if (watch->in_chunks && watch->line_size > CHUNK_LINE_MAX)
            return false;
        if (bytes.at != NULL)
            take_line(watch);
    }
    watch->to_skip -= MIN(watch->to_skip, bytes.size);
    return true;
}
