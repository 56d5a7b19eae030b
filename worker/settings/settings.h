/* settings/settings.h - everything that can be configured: the file, then TASK_* variables, then flags.
 *
 * The master loads them and workers inherit them. Text that is not set is NULL. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/problem.h"
#include "catalog/catalog.h"

struct server_settings {
    char *listen;               /* HOST:PORT, with an IPv6 address in brackets */
    char *db_url;               /* may hold a password */
    char *state_dir, *pid_file; /* never NULL; like every path, absolute */
    char *log_file, *user, *tls_cert, *tls_key;
    int64_t workers, max_active, max_endpoint_calls, max_queued, db_queue;
    usec admission_wait, db_timeout, lease, grace;
    usec retention; /* may be FOREVER */
    struct networks endpoint_networks;
    struct secrets secrets_key; /* moves on to the catalog */
};

struct settings {
    char *file;
    struct server_settings server;
    struct catalog catalog;
};

/* `flags` holds --config and the [server] flags, as `--name value` or `--name=value`. On failure returns
 * NULL, with the file and line, variable or flag at fault. */
struct settings *settings_load(int flag_count, char *const flags[], struct problem *problem);

/* For finding a daemon that runs. Fills in only listen, state_dir, pid_file, log_file, user and grace, so it
 * needs no secret, and a bad value elsewhere does not stand in the way. */
struct settings *settings_load_server(int flag_count, char *const flags[], struct problem *problem);

void settings_free(struct settings *settings);

/* The [server] flags with their defaults, for --help. */
void settings_print_flags(FILE *out);

void settings_each_secret(const struct settings *settings, void (*visit)(void *arg, struct secret *secret),
                          void *arg);

/* Calls secret_refresh() on every secret. */
void settings_refresh_secrets(const struct settings *settings);

/* `localhost`, a name under it, or a loopback address. An IPv6 address may be in brackets. */
bool host_is_loopback(struct span host);
