/* base/settings.h - everything that can be configured: the file, then TASK_* variables, then flags.
 *
 * The master loads them and workers inherit them. Text that is not set is NULL. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/lists.h"
#include "base/problem.h"
#include "base/secret.h"

struct secrets {
    struct secret **items;
    size_t count;
};

struct server_settings {
    char *listen;               /* HOST:PORT, with an IPv6 address in brackets */
    char *db_url;               /* may hold a password */
    char *state_dir, *pid_file; /* never NULL; like every path, absolute */
    char *log_file, *user, *tls_cert, *tls_key;
    int64_t workers, max_active, max_queued, db_queue;
    usec admission_wait, db_timeout, lease, grace;
    usec retention; /* may be FOREVER */
};

struct tenant {
    char *name;
    struct secret *token;             /* NULL for the tenant `default` of a daemon without tenants */
    struct words suppliers, commands; /* names, or patterns with `*` */
    bool admin;
};

enum contract { CONTRACT_ORDER, CONTRACT_WEBHOOK };

struct header {
    char *name;
    char *text; /* a template; NULL if the value is a secret */
    struct secret *secret;
};

struct supplier {
    char *name;
    enum contract contract;
    char *url, *query_url, *precheck_url, *content_type;
    struct header *headers;
    size_t header_count;
    struct secrets signing; /* the setting `secret` */
    char *ca_file, *client_cert, *client_key;
    bool allow_plain_http, paused;
    bool loopback;      /* every URL names a loopback host */
    usec key_retention; /* 0, a span, or FOREVER */
    usec settle;        /* FOREVER if not set */
    usec connect_timeout, read_timeout, window;
    usec spacing; /* the setting `rate`, as the time between calls; 0 for no limit */
    int64_t max_sends, max_concurrent;
    struct numbers retry_schedule, reject_statuses, unprocessed_statuses;
    char *order_id_at, *reference_at, *key_at, *status_at, *query_at; /* NULL if empty */
    struct words confirmed_values, rejected_values;
};

struct command {
    char *name;
    struct words argv; /* items[count] is NULL */
    usec timeout;
    bool idempotent;
};

struct settings {
    char *file;
    struct server_settings server;
    bool open; /* no tenant is configured, and `tenants` holds just `default` */
    struct tenant *tenants;
    struct supplier *suppliers;
    struct command *commands;
    size_t tenant_count, supplier_count, command_count;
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

/* Each gives NULL for a name that is not configured. */
const struct tenant *settings_tenant(const struct settings *settings, const char *name);
const struct supplier *settings_supplier(const struct settings *settings, const char *name);
const struct command *settings_command(const struct settings *settings, const char *name);

/* `localhost`, or a loopback address. An IPv6 address may be in brackets. */
bool host_is_loopback(struct span host);
