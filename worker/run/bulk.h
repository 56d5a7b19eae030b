/* run/bulk.h - carries out the bulk actions that are running, a batch of tasks at a time.
 *
 * Each task gets the request that the API would make of it alone, so the same rules judge it. Any worker of
 * any daemon may take the next batch. */
#pragma once

#include "store/bulk.h"

struct intake;

struct bulk_driver *bulk_driver_new(const struct intake *intake, int64_t lease);

/* After the store's links. */
void bulk_driver_free(struct bulk_driver *driver);

/* Gives the request its store and link. Else a 503. */
bool run_admit_bulk_request(const struct intake *intake, struct bulk_request *request,
                            struct problem *problem);

void run_notice_bulk_start(const struct intake *intake);
