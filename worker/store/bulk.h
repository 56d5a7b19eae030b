/* store/bulk.h - bulk actions in the store; sql/bulk/ has their rules. */
#pragma once

#include "task/bulk.h"
#include "task/filter.h"

/* Called exactly once, with the reply as JSON or with a problem. */
typedef void bulk_fn(void *arg, const struct problem *problem, const char *json);

struct bulk_request {
    struct store *store;
    struct link *link;
    const char *tenant; /* NULL for all */
    int64_t id;         /* of the bulk action, where the request is about one */
    bulk_fn *answered;
    void *arg;
};

/* `scope` tells people which tasks were meant. */
void store_plan_bulk(const struct bulk_request *request, const struct bulk_plan *plan,
                     const struct filter *filter, const char *actor, const char *scope);
void store_start_bulk(const struct bulk_request *request, const char *actor, const char *note);
void store_stop_bulk(const struct bulk_request *request);
void store_read_bulk(const struct bulk_request *request);
void store_list_bulks(const struct bulk_request *request);
void store_list_bulk_tasks(const struct bulk_request *request, const char *group, int64_t first);
