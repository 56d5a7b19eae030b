/* stub/journal.h - the latest requests just as they arrived, for tests to look at. Memory only. */
#pragma once

#include "test/stub/outbox.h"

enum { JOURNAL_ROOM = 1000 };

/* Starts out zeroed. */
struct journal {
    struct buffer entries[JOURNAL_ROOM];
    size_t total;
};

void journal_add(struct journal *journal, const struct exchange *exchange);

/* Adds a JSON array, oldest first. */
void journal_write(const struct journal *journal, struct buffer *out);

void journal_free(struct journal *journal);
