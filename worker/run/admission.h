/* run/admission.h - decides who gets this worker's slots: new submits and the queue, in turns.
 *
 * A slot is handed over inside a commit. The transaction that ends one task's hold also inserts or claims the
 * next, which gets the slot only once that has committed. If it fails, the old holder keeps the slot. */
#pragma once

#include <sys/queue.h>

#include "base/clock.h"
#include "shm/slots.h"

struct runner;

/* In place of a slot: one is promised for when the commit that is being filled has succeeded. */
enum { SLOT_PROMISED = -2 };

struct applicant {
    /* Exactly one of them is called. `admitted` returns false if it has no use for the slot after all. */
    bool (*admitted)(struct applicant *applicant, int slot);
    void (*turned_away)(struct applicant *applicant);
    void *arg;
    bool wants_no_promise;

    usec deadline;
    TAILQ_ENTRY(applicant) queue;
};

struct admission *admission_new(struct runner *runner);
void admission_refuse_all(struct admission *admission);
void admission_free(struct admission *admission);

/* Admits the applicant if a slot is free now and nobody waits. Else calls nothing and returns false. */
bool admission_try(struct admission *admission, struct applicant *applicant);

/* Lets the applicant wait for up to `admission_wait`. */
void admission_wait(struct admission *admission, struct applicant *applicant);
size_t admission_waiting(const struct admission *admission);

/* Slots may have come free. */
void admission_review(struct admission *admission);

/* A save that will give up a slot is now pending. The result is for admission_withdraw(), should it fail. */
uint64_t admission_offer(struct admission *admission);
void admission_withdraw(struct admission *admission, uint64_t offer);

/* Whether a task whose call has ended should leave its save to the commit after the next. Else all tasks come
 * to move as one, and the worker and the store take turns where they could each work on a half. */
bool admission_has_enough_offers(const struct admission *admission);

/* The slot's holder is done with it. */
void admission_release(struct admission *admission, int slot);

/* The store's before_commit() and after_commit(). In between, each rider takes the slot it was promised. */
void admission_fill_commit(struct admission *admission);
int admission_take_promised(struct admission *admission);
void admission_close_commit(struct admission *admission);
