/* run/callbacks.h - carries out what a supplier's callback says, whichever worker or host holds the task. */
#pragma once

#include "catalog/supplier.h"

struct intake;

/* Called exactly once, possibly before the call returns. The problem is NULL once all that the callback
 * changes is committed. */
typedef void callback_taken_fn(void *arg, const struct problem *problem);

/* The body has been proved to be the supplier's, and need only outlive the call. */
void run_callback(const struct intake *intake, const struct supplier *supplier, struct span body,
                  callback_taken_fn *taken, void *arg);
