/* What a command can reach and what it cannot, under root and under an ordinary user. */
#include <pwd.h>
#include <sys/stat.h>

#include "test/support/stage.h"
#include "test/support/support.h"

#define TOKEN "isolation-test-token-0123456789"

/* The command runs the script that the test last wrote. */
static const char *with_command(const char *server, const char *command)
{
    setenv("SHOP_TOKEN", TOKEN, true);
    return text("workers = 1\n%s\n[tenant.shop]\ntoken = env:SHOP_TOKEN\ncommands = job\n"
                "[command.job]\nargv = %s\n%s",
                server, scratch_file("job", "#!/bin/sh\n"), command);
}

static struct daemon *launch(struct daemon *daemon, bool unprivileged)
{
    daemon->unprivileged = unprivileged;
    daemon->token = TOKEN;
    daemon_launch(daemon);
    return daemon;
}

static struct reply *run_script(const struct daemon *daemon, const char *script, const char *state)
{
    static int count;
    const char *id = text("job-%d", ++count);

    scratch_file("job", text("#!/bin/sh\ncd %s\n{ %s\n} 2>&1\nexit 0\n", scratch(""), script));
    accept_task(daemon, "{'id': '%s', 'kind': 'command', 'command': 'job'}", id);
    return await_state(daemon, id, state);
}

static const char *output_of(const struct daemon *daemon, const char *script)
{
    return at(run_script(daemon, script, "Succeeded"), "/result");
}

static void assert_cannot(const struct daemon *daemon, const char *script)
{
    const char *output = output_of(daemon, text("%s && echo REACHED; echo tried", script));

    cr_assert(contains(output, "tried") && !contains(output, "REACHED"), "%s: %s", script, output);
}

/* One that only the workers' user may read. */
static const char *private_file(const char *name, const char *content)
{
    const char *path = scratch_file(name, content);

    cr_assert_eq(chmod(path, 0600), 0);
    give_to_unprivileged(path);
    return path;
}

static const char *ordinary_user(void)
{
    return geteuid() == 0 ? "nobody" : text("%s", getpwuid(geteuid())->pw_name);
}

/* Under root the workers become the user that owns the test's files and servers. */
static const char *as_ordinary_user(const char *server)
{
    return text("user = %s\n%s", ordinary_user(), server);
}

STORY_FOR_BOTH(isolation, the_private_store_and_the_daemon_are_out_of_reach)
{
    struct daemon *daemon = launch(daemon_prepare(NULL, "%s", with_command("", "")), unprivileged);
    const char *store = text("%s/postgres", daemon->state_dir);
    pid_t worker = daemon_workers(daemon).items[0];

    assert_cannot(daemon, text("psql -X -h %s -U taskwell -c 'TABLE taskwell.tasks' postgres", store));
    assert_cannot(daemon, text("cat %s/PG_VERSION", store));
    assert_cannot(daemon, text("ls %s", daemon->state_dir));
    assert_cannot(daemon, text("touch %s/x", daemon->state_dir));
    assert_cannot(daemon, text("cat %s", daemon->log_file));
    assert_cannot(daemon, "grep -qs SHOP_TOKEN /proc/[0-9]*/environ");
    assert_cannot(daemon, text("ls /proc/%d/fd", worker));
    assert_cannot(daemon, text("true </proc/%d/mem", worker));
    assert_cannot(daemon, "ls /proc/$PPID/fd/5");
    assert_cannot(daemon, text("{ kill -0 %d || kill -0 %d; }", worker, daemon->pid));
    assert_cannot(daemon, "find /dev/shm -name 'PostgreSQL.*' -readable | grep .");
}

STORY_FOR_BOTH(isolation, secret_files_are_out_of_reach_and_ordinary_work_is_not)
{
    struct database *database = database_new();
    const char *token = private_file("token", "another-token-0123456789abcdef");
    const char *url = private_file("url", database->url), *key = private_file("key", "");

    private_file("environment", "SHOP_TOKEN=" TOKEN);
    assert_exit(run_program(ARGS("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=a",
                                 "-keyout", key, "-out", scratch("cert")),
                            NULL),
                0);
    const char *server = text("db_url = file:%s\n[tenant.other]\ntoken = file:%s\n[supplier.acme]\n"
                              "url = https://localhost/\nclient_cert = cert\nclient_key = key",
                              url, token);
    struct daemon *daemon =
        launch(daemon_prepare(database, "%s", with_command(as_ordinary_user(server), "")), unprivileged);

    assert_cannot(daemon, "cat token");
    assert_cannot(daemon, "cat url");
    assert_cannot(daemon, "cat key");
    assert_cannot(daemon, "cat environment");
    assert_cannot(daemon, text("echo >>%s", daemon->config));
    private_file("token", "a-newer-token-0123456789abcdef");
    assert_cannot(daemon, "cat token");

    scratch_file("input", "from the user\n");
    cr_assert_str_eq(output_of(daemon, text("cp input output && echo x >/dev/shm/$$ && rm /dev/shm/$$ && "
                                            "curl -so /dev/null -w '%%{http_code}' %s/healthz",
                                            daemon->url)),
                     "200");
    cr_assert_str_eq(file_read(scratch("output")), "from the user\n");
}

STORY_FOR_BOTH(isolation, the_users_database_is_out_of_reach_by_peer_or_password_file)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres);
    const char *role = ordinary_user();

    sql(database, "CREATE ROLE \"%s\" SUPERUSER LOGIN PASSWORD 'sesame'", role);
    sql(database, "ALTER SYSTEM SET unix_socket_directories = '%s'", scratch(""));
    postgres_stop(postgres);
    private_file(text("%s/pg_hba.conf", strrchr(postgres->folder, '/') + 1),
                 "local all all peer\nhost all all 127.0.0.1/32 scram-sha-256\n");
    postgres_restart(postgres);
    unsetenv("PGPASSWORD");
    setenv("HOME", scratch(""), true);
    const char *passwords = private_file(".pgpass", "*:*:*:*:sesame\n");
    if (!unprivileged)
        setenv("PGPASSFILE", passwords, true); /* the workers' home is in the account files */

    const char *rest = text("port=%d user=%s dbname=%s", postgres->port, role, database->name);
    const char *server = as_ordinary_user(text("db_url = host=%s %s", scratch(""), rest));
    struct daemon *daemon = launch(daemon_prepare(NULL, "%s", with_command(server, "")), unprivileged);

    assert_cannot(daemon, text("psql -Xw -c 'SELECT 1' 'host=%s %s'", scratch(""), rest));
    assert_cannot(daemon, text("PGPASSFILE=%s psql -Xw -c 'SELECT 1' 'host=127.0.0.1 %s'", passwords, rest));
    cr_assert_str_eq(
        output_of(daemon, text("PGPASSWORD=sesame psql -XAtc 'SELECT 1' 'host=127.0.0.1 %s'", rest)), "1\n");
}

STORY_FOR_BOTH(isolation, a_database_that_lets_anyone_in_stops_the_start)
{
    struct postgres *postgres = postgres_start();
    struct database *database = database_on(postgres);
    const char *rest = text("port=%d dbname=%s", postgres->port, database->name);

    sql(database, "CREATE ROLE app SUPERUSER LOGIN PASSWORD '" POSTGRES_PASSWORD "'");
    sql(database, "ALTER SYSTEM SET unix_socket_directories = '%s'", scratch(""));
    const struct {
        const char *access, *host, *role;
    } cases[] = {
        { "host all all all trust", "127.0.0.1", "app" },
        { "host all postgres all trust\nhost all all all password", "127.0.0.1", "postgres" },
        { "local all all password\nhost all all all trust", scratch(""), "app" },
        { "host all all all trust", text("%s,127.0.0.1", scratch("nowhere")), "app" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *server = text("db_url = host=%s user=app %s", cases[i].host, rest);
        struct daemon *daemon = daemon_prepare(NULL, "%s", with_command(server, ""));
        const char *const *argv =
            ARGS(taskwell_for_all(), "start", "--foreground", "--config", daemon->config);

        postgres_stop(postgres);
        private_file(text("%s/pg_hba.conf", strrchr(postgres->folder, '/') + 1), cases[i].access);
        postgres_restart(postgres);
        cr_assert_eq(process_wait((unprivileged ? process_start_unprivileged
                                                : process_start)(argv, daemon->output_file)),
                     1);
        assert_contains(file_read(daemon->output_file), text("as \"%s\" without a password", cases[i].role));
        assert_contains(file_read(daemon->output_file), "pg_hba.conf");
    }
}

STORY_FOR_BOTH(isolation, one_tenants_run_cannot_read_anothers_payload)
{
    setenv("OTHER_TOKEN", "another-token-0123456789abcdef", true);
    const char *holder = scratch_file("hold", text("#!/bin/sh\ntouch %s\nexec sleep 100\n", scratch("held")));
    const char *server = text("grace = 10ms\n[tenant.other]\ntoken = env:OTHER_TOKEN\ncommands = hold\n"
                              "[command.hold]\nargv = /bin/sh %s",
                              holder);
    struct daemon *daemon =
        launch(daemon_prepare(database_new(), "%s", with_command(server, "")), unprivileged);

    daemon->token = getenv("OTHER_TOKEN");
    accept_task(daemon, "{'id': 'a', 'kind': 'command', 'command': 'hold', 'payload': 'the-others-payload'}");
    eventually(file_exists(scratch("held")));
    daemon->token = TOKEN;
    assert_cannot(
        daemon,
        "for p in $(grep -lsx sleep /proc/[0-9]*/comm); do "
        "grep -qs TASKWELL_TENANT=other ${p%comm}environ && cat ${p%comm}fd/0; done | grep others-payload");
    cr_assert_str_eq(output_of(daemon, "umask 077; echo kept >own"), "");
    cr_assert_str_eq(output_of(daemon, "cat own"), "kept\n");
}

STORY(isolation, the_executable_and_the_settings_cannot_be_replaced)
{
    const char *executable = taskwell_for_all(), *folder = scratch("etc");

    cr_assert_eq(mkdir(folder, 0755), 0);
    give_to_unprivileged(folder);
    give_to_unprivileged(executable);
    scratch_file("etc/other", "");
    const char *server =
        text("[tenant.other]\ntoken = file:%s", private_file("etc/token", "another-token-0123456789abcdef"));
    struct daemon *daemon = launch(daemon_prepare(database_new(), "%s", with_command(server, "")), true);

    assert_cannot(daemon, "touch new && mv -f new taskwell");
    assert_cannot(daemon, "mv etc aside");

    /* An upgrade from outside goes through, and is guarded in its turn. */
    assert_exit(run_program(ARGS("install", built("taskwell"), executable), NULL), 0);
    give_to_unprivileged(executable);
    assert_cannot(daemon, "echo >>taskwell");
    assert_cannot(daemon, "rm -f taskwell");
}

STORY(isolation, a_secret_that_is_rotated_during_a_run_stays_out_of_reach)
{
    cr_assert_eq(mkdir(scratch("secrets"), 0755), 0);
    const char *token = private_file("secrets/token", "another-token-0123456789abcdef");
    const char *server = text("[tenant.other]\ntoken = file:%s", token);
    struct daemon *daemon = launch(daemon_prepare(database_new(), "%s", with_command(server, "")), true);

    scratch_file("job", text("#!/bin/sh\ncd %s\ntouch begun\nuntil [ -e go ]; do sleep 0.02; done\n"
                             "cat secrets/token || echo refused",
                             scratch("")));
    accept_task(daemon, "{'id': 'a', 'kind': 'command', 'command': 'job'}");
    eventually(file_exists(scratch("begun")));
    cr_assert_eq(rename(private_file("secrets/new", "a-newer-token-0123456789abcdef"), token), 0);
    scratch_file("go", "");
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "refused\n");
}

STORY_FOR_BOTH(isolation, a_command_can_be_trusted_by_naming_the_workers_user)
{
    const char *settings = with_command(as_ordinary_user(""), text("user = %s", ordinary_user()));
    struct daemon *daemon = launch(daemon_prepare(database_new(), "%s", settings), unprivileged);

    cr_assert_str_eq(output_of(daemon, "kill -0 $PPID && echo $PPID"),
                     text("%d\n", daemon_workers(daemon).items[0]));
}

STORY(isolation, a_state_dir_that_is_moved_stays_out_of_reach)
{
    struct daemon *daemon = launch(daemon_prepare(database_new(), "%s", with_command("", "")), true);

    cr_assert_eq(rename(daemon->state_dir, scratch("moved")), 0);
    assert_cannot(daemon, "ls moved");
}

STORY(isolation, without_a_sandbox_the_start_says_what_to_set)
{
    struct daemon *daemon = daemon_prepare(NULL, "%s", with_command("", ""));

    /* A user namespace that allows no other inside it, as many containers do not. */
    const char *script = text("echo 1 >/proc/sys/user/max_user_namespaces && "
                              "exec unshare --map-user=1 --map-group=1 %s start --config %s",
                              taskwell_for_all(), daemon->config);
    struct outcome start = run_program(ARGS("unshare", "--map-root-user", "sh", "-c", script), NULL);

    assert_exit(start, 1);
    assert_contains(start.err, "command \"job\": no sandbox");
    assert_contains(start.err, "(bwrap: ");
    assert_contains(start.err, "set `user` in its section");
}

STORY(isolation_under_root, a_command_runs_as_its_user_and_else_as_nobody_elses)
{
    need_root();
    const struct passwd *user = getpwnam("daemon");
    const char *ids = text("%u\n%u\n", user->pw_uid, user->pw_gid);
    struct daemon *daemon = launch(daemon_prepare(database_new(), "%s", with_command("", "")), false);

    cr_assert_null(getpwuid((uid_t)atoi(output_of(daemon, "id -u"))));
    assert_contains(output_of(daemon, "cat /proc/self/status"), "CapPrm:\t0000000000000000");

    daemon_configure(daemon, "%s", with_command("", "user = daemon"));
    daemon_reload(daemon);
    eventually(daemon_workers(daemon).count == 1);
    cr_assert_str_eq(output_of(daemon, "id -u; id -G"), ids);
}

STORY(isolation_under_root, what_would_be_open_to_a_command_stops_the_start)
{
    need_root();
    const char *token = scratch_file("token", "another-token-0123456789abcdef");

    setenv("FIRST", "first-token-0123456789abcdef", true);
    setenv("SECOND", "second-token-0123456789abcdef", true);
    const struct {
        const char *server, *command, *words;
    } cases[] = {
        { text("[tenant.other]\ntoken = file:%s", token), "", text("could read \"%s\"", token) },
        { text("state_dir = %s", scratch("")), "", "could write to" },
        { "[tenant.t3579]\ntoken = env:FIRST\n[tenant.t35612]\ntoken = env:SECOND", "",
          "would share the user id" },
        { "", "user = no-such-user", "command \"job\": user \"no-such-user\" does not exist" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct daemon *daemon = daemon_prepare(NULL, "%s", with_command(cases[i].server, cases[i].command));
        struct outcome check = taskwell("check", "--config", daemon->config);

        assert_exit(check, 1);
        assert_contains(check.err, cases[i].words);
    }
}
