/* Too much, too many and too slow. What takes long or needs measuring is in scripts/bench/limits. */
#include <dirent.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "test/support/support.h"

enum { MIB = 1 << 20 };

#define ENDLESS_WAIT "{'id': 'w', 'kind': 'wait', 'text': 'x'}"

static int descriptors_of(pid_t pid)
{
    DIR *folder = opendir(text("/proc/%d/fd", pid));
    int count = 0;

    cr_assert_not_null(folder);
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

/* The daemon inherits the limit, and gives half of so few descriptors to connections. */
static struct daemon *start_for_connections(rlim_t count)
{
    struct daemon *daemon = daemon_prepare(database_new(), "workers = 1");

    cr_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * count, 2 * count }), 0);
    daemon_launch(daemon);
    return daemon;
}

static const char *draft_of_size(const char *id, size_t size)
{
    return text("{\"id\":\"%s\",\"text\":\"%s\"}", id, repeated("x", size - 19 - strlen(id)));
}

STORY(limits, input_passes_up_to_each_limit_and_not_beyond)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *padding = repeated(" ", 16 * MIB - 2);

    assert_status(http(daemon, .path = "/tasks", .body = draft_of_size("a", MIB)), 202);
    assert_problem(http(daemon, .path = "/tasks", .body = draft_of_size("b", MIB + 1)), 413, "too_large");
    assert_at(http(daemon, .path = "/batch", .body = draft_of_size("b", MIB + 1)), "/results/0/code",
              "too_large");
    assert_status(http(daemon, .path = "/batch", .body = text("[]%s", padding)), 200);
    assert_problem(http(daemon, .path = "/batch", .body = text("[] %s", padding)), 413, "too_large");
    assert_problem(http(daemon, .path = "/tasks", .body = repeated("[", MIB)), 400, "invalid_json");
    assert_status(http(daemon, .path = "/healthz", .headers = text("A: %s", repeated("a", 16000))), 200);
    assert_status(http(daemon, .path = "/healthz", .headers = text("A: %s", repeated("a", 16400))), 400);
    cr_assert_eq(rows_where(daemon->database, "true"), 1);
}

STORY(limits, a_huge_body_is_refused_before_it_is_sent_and_the_refusal_survives_its_sending)
{
    struct daemon *daemon = daemon_start("workers = 1");
    int socket = socket_to(daemon->port);

    socket_say(socket, "POST /batch HTTP/1.1\r\nContent-Length: 1000000000\r\n\r\n");
    cr_assert(socket_is_readable(socket, PATIENCE));
    cr_assert(socket_say(socket, repeated("x", 8 * MIB)));
    assert_contains(socket_drain(socket), "HTTP/1.1 413");
}

STORY(limits, a_chunked_body_that_never_ends_is_cut_off)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *nothing = repeated(text("0001 %s\r\nx\r\n", repeated(" ", 1014)), 1024);
    int socket = socket_to(daemon->port);

    socket_say(socket, "POST /batch HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n");
    for (int megabytes = 0; megabytes < 20; megabytes++)
        socket_say(socket, nothing);
    assert_problem(http_read(socket), 413, "too_large");
}

STORY(limits, a_client_that_does_not_read_holds_up_only_itself)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *requests = repeated("GET /tasks/a HTTP/1.1\r\n\r\n", 40);
    int socket = socket_to(daemon->port);

    assert_status(http(daemon, .path = "/tasks", .body = draft_of_size("a", MIB)), 202);
    socket_say(socket, requests);
    cr_assert(socket_is_readable(socket, PATIENCE));
    assert_status(get(daemon, "/tasks/a"), 200);
    for (int i = 0; i < 40; i++)
        cr_assert_gt(http_read(socket)->size, MIB);
}

STORY(limits, idle_and_slow_connections_make_room_for_new_ones)
{
    struct daemon *daemon = start_for_connections(100);
    int sockets[150];

    accept_task(daemon, ENDLESS_WAIT);
    int poll = socket_to(daemon->port);
    assert_status(http_on(poll, .path = "/healthz"), 200);
    http_write(poll, (struct request){ .path = "/tasks/w", .headers = "Prefer: wait=50" });
    for (size_t i = 0; i < COUNT_OF(sockets); i++) {
        sockets[i] = socket_to(daemon->port);
        if (i % 2 == 1)
            socket_say(sockets[i], "GET /healthz HT");
        else
            assert_status(http_on(sockets[i], .path = "/healthz"), 200);
    }
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    cr_assert_str_empty(socket_drain(sockets[0]));
    cr_assert_str_empty(socket_drain(sockets[1]));
    assert_status(http_on(sockets[148], .path = "/healthz"), 200);
    cancel(daemon, "w");
    assert_at(http_read(poll), "/state", "Cancelled");
}

STORY(limits, long_polls_cannot_take_every_connection)
{
    struct daemon *daemon = start_for_connections(100);
    int polls[75];

    accept_task(daemon, ENDLESS_WAIT);
    for (size_t i = 0; i < COUNT_OF(polls); i++)
        polls[i] = http_begin(daemon, .path = "/tasks/w", .headers = "Prefer: wait=50");
    assert_status(get(daemon, "/tasks/w"), 200);
    assert_at(http(daemon, .path = "/tasks/w", .headers = "Prefer: wait=50"), "/state", "Running");
    cancel(daemon, "w");
    for (size_t i = 0; i < COUNT_OF(polls); i++)
        assert_at(http_finish(polls[i]), "/state", "Cancelled");
}

STORY(limits, a_crowd_that_ignores_refusals_is_still_answered)
{
    struct daemon *daemon = daemon_start("workers = 1\nmax_active = 1\nadmission_wait = 1ms");
    struct request again = { .path = "/tasks", .body = quoted("{'id': 'a', 'text': 'x'}") };
    int sockets[200];

    accept_task(daemon, ENDLESS_WAIT);
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = socket_to(daemon->port);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(sockets); i++)
            http_write(sockets[i], again);
        for (size_t i = 0; i < COUNT_OF(sockets); i++)
            assert_problem(http_read(sockets[i]), 503, "at_capacity");
    }
}

STORY(limits, abandoned_long_polls_are_let_go)
{
    struct daemon *daemon = daemon_start("workers = 1");
    pid_t worker = daemon_workers(daemon).items[0];
    int polls[90];

    accept_task(daemon, ENDLESS_WAIT);
    int before = descriptors_of(worker);
    for (size_t i = 0; i < COUNT_OF(polls); i++)
        polls[i] = http_begin(daemon, .path = "/tasks/w", .headers = "Prefer: wait=60");
    assert_status(get(daemon, "/tasks/w"), 200);
    for (size_t i = 0; i < COUNT_OF(polls); i++) {
        if (i % 3 == 1)
            setsockopt(polls[i], SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
                       sizeof(struct linger));
        if (i % 3 == 2)
            socket_say(polls[i], "GET /healthz HTTP/1.1\r\n");
        close(polls[i]);
    }
    eventually(descriptors_of(worker) < before + 10);
}

STORY(limits, running_out_of_descriptors_keeps_nobody_out)
{
    struct daemon *daemon = daemon_start("workers = 1");
    pid_t worker = daemon_workers(daemon).items[0];
    rlim_t few = (rlim_t)descriptors_of(worker) + 20;

    if (prlimit(worker, RLIMIT_NOFILE, &(struct rlimit){ few, few }, NULL) != 0)
        cr_skip_test("the worker's limits cannot be changed from here");
    int sockets[60];
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        sockets[i] = socket_to(daemon->port);
    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    eventually(logged(daemon, "ACCEPT_FAILED") > 0);
    cr_assert_leq(logged(daemon, "ACCEPT_FAILED"), 3);
    for (size_t i = 0; i < COUNT_OF(sockets); i++)
        close(sockets[i]);
}
