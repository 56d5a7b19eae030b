/* The daemon's life as its operator sees it: start, status, reload, signals and stop. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "test/support/support.h"

#define command(daemon, name) taskwell(name, "--config", (daemon)->config)

static pid_t pid_on_file(const struct daemon *daemon)
{
    return atoi(file_read(daemon->pid_file));
}

static void run_echo(const struct daemon *daemon, const char *id)
{
    accept_task(daemon, "{'id': '%s', 'text': 'hello'}", id);
    await_state(daemon, id, "Succeeded");
}

STORY(master, start_returns_once_it_serves_and_stop_once_it_is_gone)
{
    struct daemon *daemon = daemon_prepare(database_new(), "workers = 3");

    assert_exit(command(daemon, "status"), 3);
    assert_exit(command(daemon, "start"), 0);
    assert_status(get(daemon, "/readyz"), 200);
    pid_t master = pid_on_file(daemon);
    struct pids workers = process_children(master);
    cr_assert_eq(workers.count, 3);
    cr_assert_eq(getsid(master), master);

    struct outcome status = command(daemon, "status");
    assert_exit(status, 0);
    assert_contains(status.out, text("pid %d", master));
    assert_contains(status.out, daemon->url);

    assert_exit(command(daemon, "stop"), 0);
    cr_assert_not(process_is_alive(master) || process_is_alive(workers.items[0]));
    cr_assert_eq(process_wait(master), 0);
    assert_exit(command(daemon, "status"), 3);
    assert_exit(command(daemon, "stop"), 0);
    assert_exit(command(daemon, "reload"), 1);
}

STORY(master, sigterm_cancels_an_endless_wait_and_leaves_nothing)
{
    struct daemon *daemon = daemon_start("workers = 2");
    struct pids workers = daemon_workers(daemon);
    const char *maps = file_read(text("/proc/%d/maps", daemon->pid));
    const char *memory = strstr(maps, "/dev/shm/taskwell-");

    cr_assert_not_null(memory);
    assert_status(http(daemon, .path = "/tasks", .headers = "X-Request-Id: r-1",
                       .body = quoted("{'id': 'a', 'kind': 'wait', 'text': 'x'}")),
                  202);
    daemon_stop(daemon);

    cr_assert_eq(logged(daemon, "TASK_FINAL id=a state=Cancelled request_id=r-1"), 1);
    cr_assert_str_eq(row_state(daemon->database, "a"), "Cancelled");
    cr_assert_not(process_is_alive(workers.items[0]) || process_is_alive(workers.items[1]));
    cr_assert_not(file_exists(daemon->pid_file) || file_exists(text("%s.status", daemon->pid_file)));
    cr_assert_not(file_exists(text("%.*s", (int)strcspn(memory, " \n"), memory)));
}

STORY(master, sigint_stops_it_too)
{
    struct daemon *daemon = daemon_start("workers = 1");

    daemon_signal(daemon, SIGINT);
    cr_assert_eq(daemon_wait(daemon), 0);
}

STORY(master, a_second_start_is_refused_and_harms_nothing)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct outcome again = command(daemon, "start");

    assert_exit(again, 1);
    assert_contains(again.err, text("already running: process %d", daemon->pid));

    struct daemon *rival = daemon_prepare(daemon->database, "listen = 127.0.0.1:%d", daemon->port);
    struct outcome same_port = command(rival, "start");
    assert_exit(same_port, 1);
    assert_contains(same_port.err, "Address already in use");
    cr_assert_not(file_exists(rival->pid_file));

    cr_assert_eq(pid_on_file(daemon), daemon->pid);
    run_echo(daemon, "a");
}

STORY(master, a_killed_master_takes_its_workers_along_and_needs_no_clean_up)
{
    struct daemon *daemon = daemon_start("workers = 2");

    daemon_kill(daemon);
    assert_exit(command(daemon, "status"), 3);

    /* As if the pid had gone to another process, which must not be signalled. */
    pid_t bystander = process_start(ARGS("sleep", "60"), "/dev/null");
    assert_exit(run_program(ARGS("tee", daemon->pid_file), text("%d\n", bystander)), 0);
    assert_exit(command(daemon, "stop"), 0);
    cr_assert(process_is_alive(bystander));

    daemon_launch(daemon);
    run_echo(daemon, "a");
}

STORY(master, a_dead_worker_is_replaced_and_connections_wait_for_that)
{
    struct daemon *daemon = daemon_start("workers = 1");
    pid_t worker = daemon_workers(daemon).items[0];

    process_freeze(daemon->pid);
    daemon_kill_worker(daemon, worker);
    int waiting = http_begin(daemon, .path = "/healthz");
    daemon_signal(daemon, SIGCONT);
    assert_status(http_finish(waiting), 200);
    cr_assert_eq(logged(daemon, "WORKER_DIED", text("pid=%d ", worker), "signal KILL"), 1);
}

/* One story for all that takes the ten seconds of a missed heartbeat. */
STORY(master, hung_workers_are_killed_but_not_those_of_a_frozen_daemon)
{
    struct daemon *frozen = daemon_start("workers = 1");
    struct daemon *hung = daemon_start_on(frozen->database, "workers = 1");
    struct daemon *stopping =
        daemon_start_on(frozen->database, "workers = 1\ngrace = 100ms\ndb_timeout = 1s");
    pid_t sleeper = daemon_workers(frozen).items[0];

    daemon_freeze(frozen);
    hung->expected_deaths = stopping->expected_deaths = 1;
    process_freeze(daemon_workers(stopping).items[0]);
    daemon_signal(stopping, SIGTERM);
    process_freeze(daemon_workers(hung).items[0]);

    assert_status(get(hung, "/healthz"), 200);
    cr_assert_eq(logged(hung, "WORKER_HUNG", "heartbeat"), 1);
    cr_assert_eq(daemon_wait(stopping), 0);
    cr_assert_eq(logged(stopping, "WORKER_HUNG", "did not stop in time"), 1);

    daemon_signal(frozen, SIGCONT);
    throughout(SECOND, process_is_alive(sleeper));
    daemon_thaw(frozen);
    assert_status(get(frozen, "/healthz"), 200);
}

STORY(master, reload_applies_settings_and_cancels_nothing)
{
    struct daemon *daemon = daemon_start("workers = 2");

    accept_task(daemon, "{'id': 'a', 'kind': 'wait', 'text': 'x'}");
    setenv("SHOP_TOKEN", "0123456789abcdef0123456789abcdef", true);
    daemon_configure(daemon, "workers = 5\n[tenant.default]\ntoken = file:%s",
                     scratch_file("token", getenv("SHOP_TOKEN")));
    assert_exit(command(daemon, "reload"), 0);

    eventually(get(daemon, "/tasks/a")->status == 401);
    daemon->token = getenv("SHOP_TOKEN");
    cr_assert_eq(logged(daemon, "SETTING_NEEDS_RESTART setting=workers"), 1);
    cr_assert_eq(logged(daemon, "WORKER_STARTED"), 4);
    await_state(daemon, "a", "Running");
    cancel(daemon, "a");
    eventually(daemon_workers(daemon).count == 2);
}

STORY(master, bad_settings_leave_the_old_ones_and_do_not_stand_in_the_way_of_stop)
{
    struct daemon *daemon = daemon_start("workers = 1");
    pid_t worker = daemon_workers(daemon).items[0];

    daemon_configure(daemon, "workers = 1\n[supplier.acme]\nurll = x");
    struct outcome reload = command(daemon, "reload");
    assert_exit(reload, 1);
    assert_contains(reload.err, "urll");
    assert_exit(command(daemon, "check"), 1);
    cr_assert_eq(logged(daemon, "RELOAD_FAILED", "urll"), 1);
    cr_assert_eq(daemon_workers(daemon).items[0], worker);
    run_echo(daemon, "a");

    assert_exit(command(daemon, "stop"), 0);
    cr_assert_eq(daemon_wait(daemon), 0);
}

STORY(master, reloads_in_a_row_fail_no_request)
{
    struct daemon *daemon = daemon_start("workers = 2");

    for (int i = 0; i < 60; i++) {
        if (i % 10 < 2)
            daemon_signal(daemon, SIGHUP);
        accept_task(daemon, "{'id': 't%d', 'text': 'x'}", i);
    }
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 60);
    eventually(daemon_workers(daemon).count == 2);
}

STORY(master, a_reload_goes_through_while_the_store_is_down)
{
    struct postgres *postgres = postgres_start();
    struct daemon *daemon = daemon_start_on(database_on(postgres), "workers = 1");

    postgres_stop(postgres);
    eventually(logged(daemon, "STORE_LOST") == 1);
    assert_exit(command(daemon, "reload"), 0);
    eventually(logged(daemon, "STORE_LOST") == 2); /* the new worker says so too */
    postgres_restart(postgres);
    eventually(daemon_workers(daemon).count == 1 && get(daemon, "/readyz")->status == 200);
    run_echo(daemon, "a");
}

STORY(master, sigusr1_moves_every_process_to_a_new_log)
{
    struct daemon *daemon = daemon_start("workers = 1");

    cr_assert_eq(rename(daemon->log_file, scratch("rotated.log")), 0);
    daemon_signal(daemon, SIGUSR1);
    eventually(logged(daemon, "LOG_REOPENED") == 1);
    assert_status(get(daemon, "/healthz"), 200); /* a turn of its loop, in which it sees the signal */
    run_echo(daemon, "a");
    eventually(logged(daemon, "TASK_FINAL id=a ") == 1);
    cr_assert_not(contains(file_read(scratch("rotated.log")), "TASK_FINAL"));
}

STORY(master, a_blocked_log_stops_no_task_and_catches_up)
{
    const char *path = scratch("log.pipe");
    struct buffer drafts = { 0 }, log = { 0 };
    char bytes[4096];

    cr_assert_eq(mkfifo(path, 0666), 0);
    int reader = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct daemon *daemon = daemon_prepare(database_new(), "workers = 1\nlog_file = %s", path);
    assert_exit(command(daemon, "start"), 0);

    /* Long ids, so that the lines are more than the pipe and the backlog hold. */
    const char *padding = repeated("x", 190);
    for (int i = 0; i < 2000; i++) {
        buffer_printf(&drafts, "{'id': '%s%d', 'text': 'x'}\n", padding, i);
        if (i % 1000 == 999)
            assert_status(post(daemon, "/batch", keep(buffer_take(&drafts))), 200);
    }
    eventually(rows_where(daemon->database, "state = 'Succeeded'") == 2000);

    for (struct polling polling = polling_begin(PATIENCE); !contains(log.bytes, "LOG_DROPPED");) {
        for (ssize_t size; (size = read(reader, bytes, sizeof bytes)) > 0;)
            buffer_add(&log, bytes, (size_t)size);
        cr_assert(polling_pause(&polling));
    }
    cr_assert_eq(occurrences(keep(log.bytes), "time="), occurrences(log.bytes, "\n"));
    assert_exit(command(daemon, "stop"), 0);
}

STORY(master, a_full_log_disk_stops_no_task)
{
    struct daemon *daemon = daemon_prepare(database_new(), "workers = 1\nlog_file = /dev/full");

    assert_exit(command(daemon, "start"), 0);
    run_echo(daemon, "a");
    assert_exit(command(daemon, "stop"), 0);
}

STORY(master, under_root_workers_drop_their_privileges_and_unreadable_secrets_are_named)
{
    need_root();
    const char *token = scratch_file("token", "0123456789abcdef0123456789abcdef");
    cr_assert_eq(chmod(token, 0600), 0);
    struct daemon *daemon = daemon_start("workers = 1\nuser = nobody\n[tenant.shop]\ntoken = file:%s", token);
    const char *facts = file_read(text("/proc/%d/status", daemon_workers(daemon).items[0]));

    assert_contains(facts, "Uid:\t65534\t65534\t65534\t65534\n");
    assert_contains(facts, "Groups:\t65534 \n");
    assert_contains(command(daemon, "check").err, text("could not read \"%s\"", token));
    cr_assert_eq(logged(daemon, "SECRET_NOT_WATCHED", token), 1);
    daemon->token = file_read(token);
    run_echo(daemon, "a");
}

STORY(master, systemd_hears_when_it_is_ready)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int systemd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    char message[32] = "";

    strncpy(address.sun_path, scratch("notify"), sizeof address.sun_path - 1);
    cr_assert_eq(bind(systemd, (struct sockaddr *)&address, sizeof address), 0);
    struct database *database = database_new();
    setenv("NOTIFY_SOCKET", address.sun_path, true);
    daemon_start_on(database, "workers = 1");
    cr_assert(socket_is_readable(systemd, PATIENCE));
    cr_assert_gt(recv(systemd, message, sizeof message - 1, 0), 0);
    cr_assert_str_eq(message, "READY=1");
}

STORY(master, mistakes_on_the_command_line_are_named)
{
    const char *state_dir = scratch("state");
    const struct {
        struct outcome outcome;
        int status;
        const char *words;
    } cases[] = {
        { taskwell("strat"), 2, "unknown command \"strat\"" },
        { taskwell("start", "--state-dir", state_dir, "--wrokers", "2"), 1, "--wrokers" },
        { taskwell("start", "--state-dir", state_dir, "--user", "no-such-user"), 1,
          "\"no-such-user\" does not exist" },
        { taskwell("start", "--state-dir", scratch_file("plain", "")), 1, "could not use state_dir" },
        { taskwell("start", "--state-dir", state_dir, "--log-file", scratch("no/log")), 1,
          "could not open log file" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_exit(cases[i].outcome, cases[i].status);
        assert_contains(cases[i].outcome.err, cases[i].words);
    }
    assert_contains(taskwell("--help").out, "migrate");
    assert_contains(taskwell("start", "--help").out, "--max-active");
    assert_contains(taskwell("--version").out, "taskwell ");
}
