#include "base/log.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FLOOD = 20000 };

static char path[] = "/tmp/taskwell-log-XXXXXX";
static struct buffer content;
static int reader;

static void open_file(void)
{
    struct problem problem;

    reader = mkstemp(path);
    cr_assert(log_open(path, &problem));
}

static void clean_up(void)
{
    unlink(path);
    buffer_free(&content);
}

TestSuite(log, .init = open_file, .fini = clean_up, .timeout = 60);

/* All that has come so far. */
static const char *received(void)
{
    char bytes[4096];

    for (ssize_t size; (size = read(reader, bytes, sizeof bytes)) > 0;)
        buffer_add(&content, bytes, (size_t)size);
    return buffer_span(&content).at;
}

static const char *after_time(void)
{
    cr_assert_eq(strncmp(received(), "time=2", 6), 0);
    return strchr(content.bytes, ' ') + 1;
}

static void flood(void)
{
    for (int i = 0; i < FLOOD; i++)
        log_info("FLOOD", "number", LOG_NUMBER(i), "end", "yes");
}

/* Every line is whole, and each of the flood's either came or was counted. */
static void check_flood_is_accounted_for(void)
{
    long came = 0, dropped = 0;

    for (size_t before = SIZE_MAX; before != content.size; received()) {
        before = content.size;
        log_flush();
    }
    for (char *rest = content.bytes, *line; *(line = strsep(&rest, "\n")) != '\0';) {
        const char *count = strstr(line, "event=LOG_DROPPED lines=");

        if (strncmp(line, "time=", 5) != 0 || strstr(line + 1, "time=") ||
            !(count || strstr(line, " end=yes")))
            cr_assert_fail("torn: %s", line);
        came += count == NULL;
        dropped += count ? atol(strrchr(count, '=') + 1) : 0;
    }
    cr_assert_gt(dropped, 0);
    cr_assert_eq(came + dropped, FLOOD);
}

Test(log, plain_values_stand_bare)
{
    log_info("TASK_FINAL", "id", "café/1", "state", "Failed", "absent", NULL, "request_id", LOG_NUMBER(-7));
    cr_assert_str_eq(after_time(), "level=info event=TASK_FINAL id=café/1 state=Failed request_id=-7\n");
}

Test(log, text_cannot_forge_a_pair_or_a_line)
{
    log_warn("E", "a", "x state=Succeeded", "b", "\"\\", "c", "", "d", "k=v");
    cr_assert_str_eq(after_time(),
                     "level=warn event=E a=\"x state=Succeeded\" b=\"\\\"\\\\\" c=\"\" d=\"k=v\"\n");

    buffer_truncate(&content, 0);
    log_error("E", "a", "\ntime=\r", "b", "\x1b[2J", "c", "\xc2\x9b", "d", "\xff", "e", "\u2028", "f",
              (char[]){ '\xe2', '\x80', '\xae', '\0' } /* right to left */);
    for (const char *byte = after_time(); byte[1] != '\0'; byte++)
        cr_assert(*byte >= ' ' && *byte <= '~', "raw byte in %s", content.bytes);
}

Test(log, long_values_are_cut_and_later_pairs_stay)
{
    static char value[100000];

    memset(value, '\x1b', sizeof value - 1);
    log_info("E", "a", value, "b", value, "end", "yes");
    cr_assert_not_null(strstr(received(), "\" end=yes\n"));
    cr_assert_leq(content.size, 4096);
}

Test(log, gathered_lines_wait_for_the_flush)
{
    log_gather();
    log_info("E");
    cr_assert_str_empty(received());
    log_flush();
    cr_assert_str_eq(after_time(), "level=info event=E\n");
}

Test(log, a_child_follows_a_reopen_without_access_to_the_path)
{
    int status, gate[2];

    cr_assert_eq(pipe(gate), 0);
    log_gather();
    log_info("PARENT");
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        if (read(gate[0], &status, 1) != 0)
            _exit(1);
        log_reopen();
        log_info("CHILD");
        log_flush();
        _exit(0);
    }
    unlink(path);
    log_reopen();
    int rotated = reader, fresh = open(path, O_RDONLY);
    unlink(path);
    close(gate[1]);
    cr_assert(waitpid(child, &status, 0) == child && status == 0);

    cr_assert_str_eq(after_time(), "level=info event=PARENT\n");
    close(rotated);
    reader = fresh;
    buffer_truncate(&content, 0);
    cr_assert_str_eq(after_time(), "level=info event=CHILD\n");
}

static void flood_unread(int ends[2])
{
    struct problem problem;
    int saved = dup(STDERR_FILENO);

    reader = ends[0];
    fcntl(reader, F_SETFL, O_NONBLOCK);
    dup2(ends[1], STDERR_FILENO);
    bool opened = log_open(NULL, &problem);
    flood();
    check_flood_is_accounted_for();
    dup2(saved, STDERR_FILENO);
    cr_assert(opened);
    cr_assert_not(fcntl(ends[1], F_GETFL) & O_NONBLOCK, "the shared description was changed");
}

Test(log, a_blocked_pipe_blocks_nobody)
{
    int ends[2];

    cr_assert_eq(pipe(ends), 0);
    flood_unread(ends);
}

Test(log, a_blocked_socket_blocks_nobody)
{
    int ends[2];

    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    flood_unread(ends);
}

Test(log, a_file_that_cannot_grow_keeps_whole_lines)
{
    struct rlimit usual;

    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1000, usual.rlim_max });
    flood();
    setrlimit(RLIMIT_FSIZE, &usual);
    check_flood_is_accounted_for();
}
