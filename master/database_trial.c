#include "master/database_trial.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "master/database_options.h"
#include "master/process.h"

#define NO_FILE "/nonexistent"
#define SUPERUSER "postgres"

struct trial {
    const PQconninfoOption *options;
    bool sandboxed;
};

struct door {
    const char *host, *address, *port;
};

static bool is_socket(const char *host)
{
    return *host == '\0' || *host == '/';
}

static bool is_on_this_machine(const char *host)
{
    return is_socket(host) || *host == '@' || strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           string_after(host, "127.") != NULL;
}

static bool refuses_role(const struct trial *trial, struct door door, const char *role,
                         struct problem *problem)
{
    const char *names[] = { "host",        "hostaddr",        "port", "user", "dbname", "passfile", "sslcert",
                            "sslrootcert", "connect_timeout", NULL };
    const char *values[] = {
        door.host, door.address, door.port, role, database_option(trial->options, "dbname", NULL),
        NO_FILE,   NO_FILE,      NO_FILE,   "2",  NULL
    };
    PGconn *connection = PQconnectdbParams(names, values, false);
    bool refused = PQstatus(connection) != CONNECTION_OK;

    if (!refused) {
        problem_say(problem, "it could enter the database as \"%s\" without a password, at \"%s\" port %s",
                    role, PQhost(connection), PQport(connection));
        problem_hint(problem,
                     "In pg_hba.conf, replace `trust` with `scram-sha-256`, or with `peer` on a `local` "
                     "line. To trust the command with every tenant's tasks, set `user` in its section "
                     "to the workers' own.");
    }
    PQfinish(connection);
    return refused;
}

static bool is_shut(const struct trial *trial, struct door door, struct problem *problem)
{
    const char *role = database_option(trial->options, "user", SUPERUSER);

    if (trial->sandboxed && is_socket(door.host) && *door.address == '\0')
        return true;
    return refuses_role(trial, door, role, problem) &&
           (strcmp(role, SUPERUSER) == 0 || refuses_role(trial, door, SUPERUSER, problem));
}

/* pg_hba.conf has a line for each way into a local server, and the workers use only one. */
static bool server_is_shut(const struct trial *trial, struct door door, struct problem *problem)
{
    static const char *const usual[] = { "127.0.0.1", "::1", PACKAGED_SOCKETS, PLAIN_SOCKETS };
    bool local = is_on_this_machine(*door.address != '\0' ? door.address : door.host);
    bool shut = is_shut(trial, door, problem);

    for (size_t i = 0; shut && local && i < COUNT_OF(usual); i++)
        shut = strcmp(usual[i], door.host) == 0 ||
               is_shut(trial, (struct door){ usual[i], "", door.port }, problem);
    return shut;
}

/* The last item of a list stands for all that follow, as one port does for every host. */
static char *next_item(struct span *rest)
{
    struct span before = *rest, item = span_cut(rest, ',');

    if (rest->at == NULL)
        *rest = before;
    return string_format("%.*s", (int)item.size, item.at);
}

/* One host at a time, since libpq gives up on a list at the first that asks for a password. */
static bool servers_are_shut(const void *arg, struct problem *problem)
{
    const struct trial *trial = arg;
    struct span hosts = span_of(database_option(trial->options, "host", "")),
                addresses = span_of(database_option(trial->options, "hostaddr", "")),
                ports = span_of(database_option(trial->options, "port", ""));
    bool shut = true;

    clearenv();
    for (bool more = true; shut && more;) {
        more = strchr(hosts.at, ',') != NULL || strchr(addresses.at, ',') != NULL;

        char *host = next_item(&hosts), *address = next_item(&addresses), *port = next_item(&ports);
        shut = server_is_shut(trial, (struct door){ host, address, port }, problem);
        free(host);
        free(address);
        free(port);
    }
    return shut;
}

bool database_is_closed_to(const struct account *account, bool sandboxed, const char *db_url,
                           struct problem *problem)
{
    PQconninfoOption *options = database_options(db_url);
    bool closed = process_run_as(account, servers_are_shut, &(struct trial){ options, sandboxed }, problem);

    PQconninfoFree(options);
    return closed;
}
