/* master/postgres/cluster.h - the private PostgreSQL's files, and running PostgreSQL's programs on them. */
#pragma once

#include "master/postgres/postgres.h"
#include "master/postgres/programs.h"

#define CLUSTER_ROLE "taskwell"
#define CLUSTER_DATABASE "postgres"

/* A port only names the socket. */
#define CLUSTER_PORT "5432"
#define CLUSTER_SECLUDED_PORT "50432"

/* The data folder, as the programs see it, and that of a second cluster. */
#define CLUSTER_PATH "/proc/self/fd/3"
#define CLUSTER_OTHER_PATH "/proc/self/fd/5"

struct cluster {
    struct postgres_setup setup;
    struct account owner; /* a copy, since a reload frees the original */
    char *path;
    int folder;
    struct programs programs;
};

/* Runs initdb if need be. `cluster` is for cluster_close() even after a failure. */
bool cluster_open(struct cluster *cluster, const struct postgres_setup *setup, struct problem *problem);
void cluster_close(struct cluster *cluster);

/* Like fork(), but returns only in the master. The program is PostgreSQL's unless it has a whole path, and
 * its output goes to postgres.log. `other` may be NULL. */
pid_t cluster_spawn(const struct cluster *cluster, const struct account *account, const char *argv[],
                    const struct cluster *other);

/* Says that the program ended, in its own last words. Returns false. */
bool cluster_blame(const struct cluster *cluster, const char *program, int status, struct problem *problem);
