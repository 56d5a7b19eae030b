/* The private PostgreSQL. */
#include <pwd.h>
#include <sys/stat.h>

#include "test/support/support.h"

#define AS_NOBODY "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"

static pid_t postmaster_in(const char *folder)
{
    return atoi(file_read(text("%s/postmaster.pid", folder)));
}

/* Through the command that `taskwell status` prints. */
static const char *psql(const struct daemon *daemon, const char *query)
{
    const char *store = strstr(taskwell("status", "--config", daemon->config).out, "store:");

    cr_assert_not_null(store);
    store += strlen("store:");
    struct outcome outcome =
        run_program(ARGS("sh", "-c", text("%.*s -XAt", (int)strcspn(store, "\n"), store)), query);
    assert_exit(outcome, 0);
    return outcome.out;
}

STORY(private_store, it_is_durable_private_and_never_outlives_the_master)
{
    /* Too long for a socket, and under root also behind a folder that its owner cannot enter. */
    cr_assert_eq(mkdir(scratch("closed"), 0700), 0);
    const char *state_dir = scratch(text("closed/it's, $odd/%s", repeated("x", 110)));
    const char *folder = text("%s/postgres", state_dir);
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1\npid_file = %s", scratch("pid"));
    struct stat status;

    setenv("TASK_STATE_DIR", state_dir, true);
    setenv("PGOPTIONS", "-c no_such_setting=1", true);
    daemon_launch(daemon);
    unsetenv("PGOPTIONS");
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    await_state(daemon, "a", "Succeeded");
    cr_assert_str_eq(psql(daemon, "SELECT state FROM taskwell.tasks; SHOW fsync; SHOW listen_addresses"),
                     "Succeeded\non\n\n");
    cr_assert(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700 && status.st_uid != 0);

    pid_t postmaster = postmaster_in(folder);
    daemon_kill(daemon);
    daemon_launch(daemon);
    cr_assert_not(process_is_alive(postmaster));
    cr_assert_str_eq(state_of(daemon, "a"), "Succeeded");

    postmaster = postmaster_in(folder);
    daemon_stop(daemon);
    cr_assert_not(process_is_alive(postmaster));
    assert_contains(taskwell("migrate", "--config", daemon->config).out, "up to date");

    /* A key that is out of reach is not made anew. */
    const char *key = text("%s/secrets_key", state_dir);
    cr_assert(unlink(key) == 0 && symlink(scratch("unmounted/key"), key) == 0);
    struct outcome refused = taskwell("start", "--config", daemon->config);
    assert_exit(refused, 1);
    cr_assert(lstat(key, &status) == 0 && S_ISLNK(status.st_mode));
}

STORY(private_store, it_comes_back_from_a_crash_of_its_own_or_of_everything)
{
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1");
    const char *folder = text("%s/postgres", daemon->state_dir);

    daemon_launch(daemon);
    daemon_reload(daemon);
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    kill(postmaster_in(folder), SIGKILL);
    eventually(logged(daemon, "POSTGRES_RESTARTED") > 0);
    eventually(submit(daemon, "{'id': 'b', 'text': 'x'}")->status / 100 == 2);

    /* The postmaster stays a zombie, so its pid looks alive, as a reused one does after a power cut. */
    pid_t postmaster = postmaster_in(folder);
    process_freeze(daemon->pid);
    kill(postmaster, SIGKILL);
    daemon_kill(daemon);
    daemon_launch(daemon);
    await_state(daemon, "a", "Succeeded");
    await_state(daemon, "b", "Succeeded");
}

STORY(private_store, it_keeps_nothing_in_dev_shm_and_no_payload_in_its_log)
{
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1");

    daemon_launch(daemon);
    pid_t postmaster = postmaster_in(text("%s/postgres", daemon->state_dir));
    cr_assert_not(contains(file_read(text("/proc/%d/maps", postmaster)), "/dev/shm/"));
    cr_assert_str_eq(psql(daemon, "SHOW log_min_error_statement; SHOW log_error_verbosity"),
                     "panic\nterse\n");
}

/* Puts programs on PATH that call themselves version 99, and are the usual ones. */
static void install_postgres_99(void)
{
    static const char *const programs[] = { "initdb", "pg_dumpall", "psql", "vacuumdb", "postgres" };

    cr_assert_eq(mkdir(scratch("99"), 0755), 0);
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        scratch_file(text("99/%s", programs[i]),
                     text("#!/bin/sh\n[ \"$1\" = -V ] && exec echo 'postgres (PostgreSQL) 99.1'\n"
                          "[ -e \"$0.broken\" ] && echo 'ERROR: broken' && exit 1\n"
                          "while [ -e \"$0.held\" ]; do echo 'is held'; sleep 0.05; done\nexec %s \"$@\"\n",
                          postgres_program(programs[i])));
    setenv("PATH", text("%s:%s", scratch("99"), getenv("PATH")), true);
}

/* scripts/package/try-upgrades does it between real versions. */
STORY(private_store, an_upgrade_moves_it_whole_or_not_at_all)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1\n[supplier.acme]\n%s", stub->supplier);
    const char *folder = text("%s/postgres", daemon->state_dir);

    assert_contains(taskwell("upgrade", "--config", daemon->config).err, "has no private store");
    daemon_launch(daemon);
    assert_status(post(daemon, "/suppliers/acme/pause", NULL), 200);
    accept_task(daemon, "{'id': 'a', " ORDER_FOR("acme") "}");
    psql(daemon, "ALTER SYSTEM SET work_mem = '7MB'");
    assert_contains(taskwell("upgrade", "--config", daemon->config).err, "in use");
    daemon_stop(daemon);

    install_postgres_99();
    const char *broken = scratch_file("99/psql.broken", "");
    assert_contains(taskwell("upgrade", "--config", daemon->config).err, "ERROR: broken");
    cr_assert_str_empty(run_program(ARGS("find", daemon->state_dir, "-name", "postgres.[0-9n]*"), NULL).out);
    cr_assert_eq(unlink(broken), 0);
    assert_contains(taskwell("upgrade", "--config", daemon->config).out, "now on PostgreSQL 99");

    daemon_launch(daemon);
    cr_assert_str_eq(psql(daemon, "SHOW work_mem"), "7MB\n");
    assert_status(post(daemon, "/suppliers/acme/resume", NULL), 200);
    await_state(daemon, "a", "Succeeded");
    cr_assert_eq(logged(daemon, "STORE_REWOUND"), 0);
    daemon_stop(daemon);

    assert_exit(run_program(ARGS("tee", text("%s/PG_VERSION", folder)), "9\n"), 0);
    assert_contains(taskwell("start", "--config", daemon->config).err, "needs PostgreSQL 9,");
}

STORY(private_store, an_upgrade_takes_no_commit_that_it_would_lose_and_never_removes_the_old_files)
{
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1");
    const char *folder = text("%s/postgres", daemon->state_dir);
    struct stat before, after;

    daemon_launch(daemon);
    daemon_stop(daemon);
    cr_assert_eq(stat(folder, &before), 0);
    install_postgres_99();

    const char *held = scratch_file("99/vacuumdb.held", "");
    pid_t upgrade =
        process_start(ARGS(built("taskwell"), "upgrade", "--config", daemon->config), scratch("out"));
    eventually(contains(file_read(text("%s.log", folder)), "is held"));
    struct outcome late =
        run_program(ARGS(postgres_program("psql"), "-h", folder, "-p", "5432", "-U", "taskwell", "postgres",
                         "-c", "SELECT taskwell.submit('{\"id\": \"late\", \"text\": \"x\"}')"),
                    NULL);

    const char *kept = text("%s.%d", folder, atoi(file_read(text("%s/PG_VERSION", folder))));
    assert_exit(run_program(ARGS("mkdir", "-p", text("%s/in-the-way", kept)), NULL), 0);
    cr_assert_eq(unlink(held), 0);
    cr_assert_eq(process_wait(upgrade), 1);
    assert_exit(late, 2);
    assert_contains(file_read(scratch("out")), "the store is unchanged");
    cr_assert(stat(folder, &after) == 0 && after.st_ino == before.st_ino);
}

STORY(private_store, an_ephemeral_one_touches_no_database_and_is_gone_at_exit)
{
    struct daemon *daemon = daemon_prepare(database_new(), "workers = 1");
    const char *folder = text("%s/ephemeral", daemon->state_dir);

    assert_exit(taskwell("start", "--ephemeral", "--config", daemon->config), 0);
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
    pid_t postmaster = postmaster_in(folder);
    cr_assert(process_is_alive(postmaster));

    assert_exit(taskwell("stop", "--config", daemon->config), 0);
    cr_assert_not(process_is_alive(postmaster) || file_exists(folder));
    cr_assert_not(file_exists(text("%s/postgres", daemon->state_dir)));
}

STORY(private_store, an_ordinary_user_gets_one_in_the_state_home)
{
    if (geteuid() != 0)
        cr_skip_test("the other stories already run as an ordinary user");
    const char *program = taskwell_for_all();
    struct daemon daemon = { .port = free_port() };

    setenv("XDG_STATE_HOME", scratch("home/state"), true);
    setenv("TASK_LISTEN", text("127.0.0.1:%d", daemon.port), true);
    assert_exit(run_program(ARGS(AS_NOBODY, program, "start"), NULL), 0);
    accept_task(&daemon, "{'id': 'a', 'text': 'x'}");
    await_state(&daemon, "a", "Succeeded");
    assert_exit(run_program(ARGS(AS_NOBODY, program, "stop"), NULL), 0);
    cr_assert(file_exists(scratch("home/state/taskwell/postgres/PG_VERSION")));
    assert_contains(file_read(scratch("home/state/taskwell/taskwell.log")), "TASK_FINAL id=a ");
}

static void assert_closed_to_other_programs(const struct daemon *daemon)
{
    const char *folder = text("%s/postgres", daemon->state_dir);
    struct stat store;

    cr_assert_eq(chmod(daemon->state_dir, 0755), 0); /* as version 0.1 made it */
    struct outcome visit =
        run_program(ARGS(AS_NOBODY, "psql", "-X", "-h", folder, "-U", "taskwell", "postgres"), "SELECT 1");
    assert_contains(visit.err, "Permission denied");

    cr_assert_eq(stat(folder, &store), 0);
    const struct passwd *owner = getpwuid(store.st_uid);
    cr_assert(owner == NULL || same(owner->pw_name, "taskwell"));
    assert_contains(file_read(text("/proc/%d/status", daemon_workers(daemon).items[0])),
                    text("Uid:\t%u\t", store.st_uid));
    cr_assert_str_empty(
        run_program(ARGS("find", folder, "-user", "nobody", "-o", "-gid", "65534"), NULL).out);
}

STORY(private_store, root_needs_no_account_for_it_and_shares_none)
{
    need_root();
    const char *accounts = text("%s%s", file_read("/etc/passwd"), file_read("/etc/group"));
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1");

    daemon_launch(daemon);
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    await_state(daemon, "a", "Succeeded");
    assert_closed_to_other_programs(daemon);
    cr_assert_str_eq(text("%s%s", file_read("/etc/passwd"), file_read("/etc/group")), accounts);
}

STORY(private_store, one_that_was_made_for_nobody_is_taken_from_that_user)
{
    need_root();
    struct daemon *daemon = daemon_prepare(NULL, "workers = 1\nuser = nobody");
    const char *bystander = scratch_file("bystander", "");
    struct stat status;

    daemon_launch(daemon);
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    await_state(daemon, "a", "Succeeded");
    daemon_stop(daemon);
    cr_assert_eq(chown(bystander, 65534, 65534), 0);
    cr_assert_eq(symlink(bystander, text("%s/postgres/link", daemon->state_dir)), 0);

    daemon_configure(daemon, "workers = 1");
    daemon_launch(daemon);
    cr_assert_str_eq(state_of(daemon, "a"), "Succeeded");
    accept_task(daemon, "{'id': 'b', 'text': 'x'}");
    assert_closed_to_other_programs(daemon);
    cr_assert(stat(bystander, &status) == 0 && status.st_uid == 65534);
}
