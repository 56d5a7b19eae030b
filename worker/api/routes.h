/* api/routes.h - every request that the API answers. A test holds openapi.json to this table. */
#pragma once

#include "api/exchange.h"

/* Replies exactly once, at once or later. */
typedef void route_handler(struct exchange *exchange, const struct arguments *arguments);

enum audience {
    FOR_ANYONE, /* its query is ignored */
    FOR_TENANTS,
    FOR_ADMINS,
};

struct route {
    enum http_method method; /* HEAD goes where GET does */
    const char *path;
    route_handler *handle;
    enum audience audience;
    unsigned parameters; /* of enum parameters */
    bool makes_tasks;    /* or runs, so a stopping daemon refuses it */
};

/* The last has no path. */
extern const struct route routes[];

route_handler handle_submit, handle_read, handle_cancel, handle_resolve, handle_retry; /* tasks.c */
route_handler handle_batch;                                                            /* batch.c */
route_handler handle_list, handle_summary;                                             /* lists.c */
route_handler handle_plan_bulk, handle_start_bulk, handle_stop_bulk;                   /* bulk.c */
route_handler handle_list_bulks, handle_read_bulk, handle_list_bulk_tasks;
route_handler handle_health, handle_readiness, handle_status;                  /* status.c */
route_handler handle_suppliers, handle_pause_supplier, handle_resume_supplier; /* suppliers.c */
route_handler handle_pause_command, handle_resume_command;
route_handler handle_put_schedule, handle_read_schedule, handle_list_schedules; /* tick_rules.c */
route_handler handle_delete_schedule, handle_pause_schedule, handle_resume_schedule;
route_handler handle_take, handle_report, handle_queues; /* queues.c */
route_handler handle_pause_queue, handle_resume_queue;
route_handler handle_list_endpoints, handle_put_endpoint, handle_read_endpoint; /* endpoints.c */
route_handler handle_delete_endpoint, handle_pause_endpoint, handle_resume_endpoint;
route_handler handle_read_secret, handle_rotate_secret, handle_replay, handle_test_event;
route_handler handle_reseal;                  /* reseal.c */
route_handler handle_callback;                /* callbacks.c */
route_handler handle_flow, handle_sequences;  /* flows.c */
route_handler handle_doctor;                  /* doctor.c */
route_handler handle_metrics;                 /* metrics.c */
route_handler handle_openapi, handle_console; /* files.c */

/* A new task that the exchange's tenant may submit. Otherwise as task_new(). */
struct task *permitted_task(const struct exchange *exchange, struct span source, struct problem *problem,
                            char **bad_id);

/* Answers as POST /tasks does. */
void submit_draft(struct exchange *exchange, struct span source, bool queue_when_full);
