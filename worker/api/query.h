/* api/query.h - reads a request's query, and writes the cursors that come back in one. Pure. */
#pragma once

#include "task/filter.h"

enum parameters {
    PARAMETERS_TENANT = 1 << 0,
    PARAMETERS_WHEN_FULL = 1 << 1,
    PARAMETERS_FILTER = 1 << 2,
    PARAMETERS_ATOMIC = 1 << 3,
    PARAMETERS_PAGE = 1 << 4, /* of a filter, only `limit` and `cursor` */
    PARAMETERS_FROM = 1 << 5,
    PARAMETERS_ENDPOINTS = 1 << 6,
    PARAMETERS_ALL_TENANTS = 1 << 7, /* `tenant` may be "*" */
    PARAMETERS_BULK_PAGE = 1 << 8,
};

struct query {
    const char *tenant;
    bool all_tenants; /* and `tenant` is NULL */
    bool queue_when_full, atomic;
    bool has_from;
    usec from;
    struct filter filter; /* without its tenant */
    const char *group;    /* of a bulk action's tasks */
    int64_t first;
    const char *last_endpoint; /* the cursor of their list */

    struct buffer labels;
    char *values; /* what the strings above point into */
};

/* On failure the problem is a 400 invalid_request. Either way the query is to be freed. */
bool query_parse(struct query *query, struct span text, unsigned allowed, struct problem *problem);
void query_free(struct query *query);

/* Whether query_parse() knows this parameter among those allowed. */
bool query_takes(struct span name, unsigned allowed);
size_t query_count_taken(unsigned allowed);

/* The value of `cursor` for the page after this task. In a listing of all tenants, add its tenant. */
void cursor_write(struct buffer *out, usec created_at, const char *id);
void cursor_add_tenant(struct buffer *out, const char *tenant);
