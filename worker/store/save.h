/* store/save.h - a save as the type `step` of the store, and the answer to it. No I/O. */
#pragma once

#include "store/row.h"
#include "store/statement.h"
#include "store/write.h"

/* The fence that it expects. */
int32_t save_fence(const struct save *save, const struct commit_context *context);

/* Adds a numbered row. `is_running` says that the task is not in the queue, but has a slot or a lease. */
void save_encode(struct statement *statement, struct save *save, bool is_running,
                 const struct commit_context *context);

/* The text of a row of the type `saved` that is only news for store_tell_news(). Else NULL. */
const char *saved_news(struct row *row);

/* Reads the rest of any other row, after its number. */
void save_decode(struct row *row, struct save *save);
