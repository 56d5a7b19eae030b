/* master/postgres/cluster.h - the private PostgreSQL's files, and running PostgreSQL's programs on them. */
#pragma once

#include "master/postgres/postgres.h"

#define CLUSTER_ROLE "taskwell"
#define CLUSTER_DATABASE "postgres"

/* The data folder, as the programs see it. */
#define CLUSTER_PATH "/proc/self/fd/3"

struct cluster {
    struct postgres_setup setup;
    struct account owner; /* a copy, since a reload frees the original */
    char *path;
    int folder;
    char *programs; /* their folder with its final slash, or empty if they are on PATH */
};

/* Runs initdb if need be. `cluster` is for cluster_close() even after a failure. */
bool cluster_open(struct cluster *cluster, const struct postgres_setup *setup, struct problem *problem);
void cluster_close(struct cluster *cluster);

/* Like fork(), but returns only in the master. The program's output goes to postgres.log. */
pid_t cluster_spawn(const struct cluster *cluster, const struct account *account, const char *argv[]);

/* Says that the program ended, in its own last words. Returns false. */
bool cluster_blame(const struct cluster *cluster, const char *program, int status, struct problem *problem);
