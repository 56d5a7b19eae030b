/* store/writer.h - commits writes, many in one transaction, and numbers those commits.
 *
 * When the shared commit fails on a lock or on bad data, its writes are tried again in halves on a second
 * connection, and one that is still blocked by itself waits on a third. So nobody else waits for it.
 *
 * A write, and all that it points to, must stay until it is answered. */
#pragma once

#include "base/lists.h"
#include "store/write.h"

struct store;

struct writer *writer_new(struct store *store);

/* Fails what is left. Callbacks that it calls may write no more. */
void writer_free(struct writer *writer);

/* The write waits for the next writer_commit(). */
void writer_add(struct writer *writer, struct write *write);
bool writer_has_writes(const struct writer *writer);

/* Sends all the saves and riders that wait, and as many other writes as fit. Calls `done` once each of them
 * is answered or set aside, and must not be called again before. */
void writer_commit(struct writer *writer, void (*done)(void *arg, bool failed), void *arg);

/* Fails the writes that have waited for longer than the store's time-out. */
void writer_fail_overdue(struct writer *writer);

/* For a write that is large or suspect, and so stays out of the shared commit. */
void writer_send_apart(struct writer *writer, struct write *write);

/* The lowest number of a commit that is under way, or else the next. */
int64_t writer_oldest_open(const struct writer *writer);

/* The commits that were sent and never answered, until they are settled. */
const struct numbers *writer_unanswered(const struct writer *writer);
void writer_settled(struct writer *writer, int64_t commit);

/* The log has all that the commits below this one ended. Flushes it, to make that so. */
int64_t writer_logged(struct writer *writer);
