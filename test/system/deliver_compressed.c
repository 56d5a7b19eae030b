/* Replies that are compressed, honestly or not. */
#include <stdio.h>

#include "test/support/orders.h"

/* Answers 201 with what the shell command prints. */
static void reply_with(struct mock *mock, const char *encoding, const char *command)
{
    enum { ROOM = 1 << 20 };
    char *body = keep(memory_new(ROOM, 1));
    struct buffer reply = { 0 };

    assert_exit(run_program(ARGS("sh", "-c", text("%s >%s", command, scratch("body"))), NULL), 0);

    FILE *file = fopen(scratch("body"), "re");
    cr_assert_not_null(file);
    size_t size = fread(body, 1, ROOM, file);
    fclose(file);

    buffer_printf(&reply, "HTTP/1.1 201 Made\r\nContent-Encoding: %s\r\nContent-Length: %zu\r\n\r\n",
                  encoding, size);
    buffer_add(&reply, body, size);
    mock_add(mock, .bytes = keep(reply.bytes), .size = reply.size);
}

static long peak_kibibytes(pid_t pid)
{
    const char *line = strstr(file_read(text("/proc/%d/status", pid)), "VmHWM:");

    cr_assert_not_null(line);
    return strtol(line + strlen("VmHWM:"), NULL, 10);
}

STORY(deliver_compressed, a_reply_is_unpacked_up_to_its_limit)
{
    struct mock *mock = mock_start();
    struct daemon *daemon = daemon_start("workers = 1\n[supplier.acme]\nurl = %s\n" UNHURRIED, mock->url);
    pid_t worker = daemon_workers(daemon).items[0];

    reply_with(mock, "gzip", text("gzip <%s", scratch_file("plain", quoted(confirmation("a")))));
    place_order(daemon, "a", "acme");
    assert_at(await_state(daemon, "a", "Succeeded"), "/result", "S-1");
    assert_contains(mock_request(mock, 0), "\r\nAccept-Encoding: gzip");

    long before = peak_kibibytes(worker);
    reply_with(mock, "gzip", "head -c 100M /dev/zero | gzip -1");
    place_order(daemon, "b", "acme");
    assert_attempts(await_person(daemon, "b"), "send:too_large");
    cr_assert_lt(peak_kibibytes(worker) - before, 20 << 10);

    reply_with(mock, "gzip, gzip", "echo {} | gzip | gzip");
    place_order(daemon, "c", "acme");
    assert_attempts(await_person(daemon, "c"), "send:too_large");

    reply_with(mock, "gzip", "echo no gzip");
    place_order(daemon, "d", "acme");
    assert_attempts(await_person(daemon, "d"), "send:truncated");
    cr_assert_eq(mock_count(mock), 4);
}

STORY(deliver_compressed, asking_for_identity_ignores_a_false_encoding)
{
    struct mock *mock = mock_start();
    struct daemon *daemon =
        daemon_start("[supplier.acme]\nurl = %s\nheader.Accept-Encoding = identity\n" UNHURRIED, mock->url);

    reply_with(mock, "UTF-8", text("cat %s", scratch_file("plain", quoted(confirmation("a")))));
    place_order(daemon, "a", "acme");
    await_state(daemon, "a", "Succeeded");
    cr_assert(!contains(mock_request(mock, 0), "gzip"));
}
