/* master/isolation.h - decides what keeps each command from the daemon, and tries it before any task does.
 *
 * Under root that is the command's `user` or else a user id for each tenant, and otherwise a sandbox. A
 * command whose `user` is the workers' or root has been trusted by name, and gets neither. */
#pragma once

#include "master/private_paths.h"

struct isolation_plan {
    struct catalog *catalog;
    struct account *accounts; /* one for each of the catalog's commands; zeroed where it needs none */
    struct words hidden;
    bool needs_spawner;
};

/* Fills in the commands too, which then point into the plan. It is to be freed in any case, before them.
 * `db_url` is NULL for the private store. */
bool isolation_plan(struct isolation_plan *plan, struct catalog *catalog, const struct account *workers,
                    const struct private_paths *paths, const char *db_url, struct problem *problem);
void isolation_free(struct isolation_plan *plan);

/* In a new worker: gives the commands its spawner, and the open state_dir in case that is ever moved. */
void isolation_attach(struct isolation_plan *plan, int spawner, int state_folder);
