#include "master/postgres/upgrade.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "master/postgres/cluster.h"
#include "master/postgres/schema.h"
#include "master/process.h"

/* Scripts for bash, in which $0 is the folder of the new programs. The new cluster has our role already. If
 * psql fails, the dump is read to its end, so that a broken pipe does not hide the cause. */
static const char copy_settings[] =
    "cp " CLUSTER_OTHER_PATH "/{postgresql.conf,postgresql.auto.conf,pg_hba.conf,pg_ident.conf} " CLUSTER_PATH
    " && sync " CLUSTER_PATH "/*.conf";
static const char copy_data[] =
    "export PGUSER=" CLUSTER_ROLE " PGDATABASE=" CLUSTER_DATABASE "\n"
    "export PGPORT=" CLUSTER_SECLUDED_PORT " PGHOST=" CLUSTER_PATH "\n"
    "\"$0\"pg_dumpall -h " CLUSTER_OTHER_PATH " | sed '0,/^CREATE ROLE " CLUSTER_ROLE ";$/{//d}' |\n"
    "{ \"$0\"psql -Xq -o /dev/null -v ON_ERROR_STOP=1 -v VERBOSITY=terse || ! cat >/dev/null; } &&\n"
    "\"$0\"vacuumdb -q --analyze";

static bool run_script(const char *script, const struct cluster *old, const struct cluster *new,
                       struct problem *problem)
{
    const char *argv[] = { "/bin/bash", "-o", "pipefail", "-c", script, new->programs.folder, NULL };
    int status;

    return process_finish(cluster_spawn(new, new->setup.account, argv, old), &status, problem) &&
           (status == 0 || cluster_blame(new, "the copying", status, problem));
}

static bool tell(const struct postgres *postgres, enum past past, struct problem *problem)
{
    return schema_migrate(postgres_cluster(postgres)->setup.account, postgres_url(postgres), past, NULL,
                          problem);
}

/* By an exchange, so that no crash leaves the state_dir without a store. The new one is renamed first, so
 * that the old files never have a name under which leftovers are removed. */
static bool take_place(const struct cluster *old, const struct cluster *new, const char *kept,
                       struct problem *problem)
{
    int state_dir = old->setup.state_dir->folder;

    if (rename(new->path, kept) != 0)
        return problem_say(problem, "the store is unchanged, as its old files cannot go to \"%s\": %s", kept,
                           strerror(errno));
    if (fsync(state_dir) != 0 || renameat2(AT_FDCWD, kept, AT_FDCWD, old->path, RENAME_EXCHANGE) != 0)
        return problem_say(problem, "the store is unchanged, as its copy \"%s\" could not take its place: %s",
                           kept, strerror(errno));
    return fsync(state_dir) == 0 ||
           problem_say(problem, "the new store is in place, but that may not be on disk, so keep \"%s\": %s",
                       kept, strerror(errno));
}

/* The copy is vouched for, so a rewind that the old store has not noticed yet is declared first. */
static bool move_on(struct postgres *old, const char *kept, struct problem *problem)
{
    const struct cluster *from = postgres_cluster(old);
    struct postgres_setup setup = from->setup;

    setup.purpose = STORE_SUCCESSOR;
    struct postgres *new = tell(old, PAST_AS_FOUND, problem) ? postgres_open(&setup, problem) : NULL;
    if (new == NULL)
        return false;

    const struct cluster *to = postgres_cluster(new);
    postgres_halt(new);
    bool done = run_script(copy_settings, from, to, problem) && postgres_launch(new, problem) &&
                run_script(copy_data, from, to, problem) && tell(new, PAST_NOTHING_LOST, problem);
    postgres_halt(new);
    postgres_halt(old);
    done = done && take_place(from, to, kept, problem);
    if (done)
        printf("the private store is now on PostgreSQL %d\n"
               "its old files are in %s; delete them once the daemon runs\n",
               to->programs.version, kept);
    postgres_close(new);
    return done;
}

bool upgrade_private_store(const struct postgres_setup *setup, struct problem *problem)
{
    if (faccessat(setup->state_dir->folder, "postgres", F_OK, 0) != 0)
        return problem_say(problem, "state_dir \"%s\" has no private store", setup->state_dir->path);

    /* What a client committed after the copying began would be lost. */
    struct postgres_setup secluded = *setup;
    secluded.secluded = true;

    struct postgres *old = postgres_open(&secluded, problem);
    if (old == NULL)
        return false;

    const struct cluster *cluster = postgres_cluster(old);
    struct programs newest = programs_newest();
    char *kept = string_format("%s.%d", cluster->path, cluster->programs.version);
    bool done = true;

    if (newest.version <= cluster->programs.version)
        printf("the private store is on PostgreSQL %d, and there is no newer one in /usr/lib/postgresql or "
               "on PATH\n",
               cluster->programs.version);
    else if (access(kept, F_OK) == 0)
        done = problem_say(problem, "\"%s\" is in the way of the old store's files", kept);
    else
        done = move_on(old, kept, problem);
    postgres_close(old);
    free(newest.folder);
    free(kept);
    return done;
}
