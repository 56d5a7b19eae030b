#include "test/support/dump.h"

#include "test/support/stage.h"

const char *dump_take(const struct database *database)
{
    static int dumps;
    const char *dump = scratch(text("taskwell-%d.dump", ++dumps));

    assert_exit(run_program(ARGS(postgres_program("pg_dump"), "--schema", "taskwell", "--format", "custom",
                                 "--no-sync", "--file", dump, postgres_url(database->port, database->name)),
                            NULL),
                0);
    return dump;
}

void dump_restore(const char *dump, const struct database *database, const char *option)
{
    struct outcome restore;

    /* Beside a running daemon, the restore may be the one that a deadlock ends. */
    do
        restore = run_program(ARGS(postgres_program("pg_restore"), "--clean", "--if-exists",
                                   "--single-transaction", "--no-owner", "--dbname",
                                   postgres_url(database->port, database->name), dump, option),
                              NULL);
    while (contains(restore.err, "deadlock detected"));
    assert_exit(restore, 0);
}

void migrate_with(const struct database *database, const char *option)
{
    assert_exit(taskwell("migrate", "--db-url", database->url, option), 0);
}
