#include "action/child.h"

#include <errno.h>
#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "action/program.h"
#include "base/memory.h"
#include "task/command.h"
#include "task/traceparent.h"

enum { CHUNK = 64 << 10, MOST_CHUNKS_IN_A_PIPE = 16 };

struct stream {
    struct event *readable;
    struct buffer kept;
};

struct child {
    struct program program;
    const char *program_name;
    struct event *ended, *deadline;
    struct stream output, errors;
    size_t written;
    bool relays_errors;
    enum ending ended_for; /* ENDING_COMPLETE until we warn it */
    int spawn_error;
    observed_fn *observed;
    void *arg;
};

/* Once it is warned, its exit status no longer says whether it did its work. */
static void end_for(struct child *child, enum ending why)
{
    struct timeval notice = clock_timeval(COMMAND_NOTICE);

    if (child->spawn_error != 0 || child->ended_for != ENDING_COMPLETE || program_has_ended(&child->program))
        return;
    child->ended_for = why;
    program_warn(&child->program);
    event_add(child->deadline, &notice);
}

static void keep_tail(struct buffer *kept, const char *bytes, size_t size)
{
    buffer_add(kept, bytes, size);
    if (kept->size > COMMAND_MAX_ERRORS) {
        memmove(kept->bytes, kept->bytes + kept->size - COMMAND_MAX_ERRORS, COMMAND_MAX_ERRORS);
        buffer_truncate(kept, COMMAND_MAX_ERRORS);
    }
}

/* Returns whether there may be more to read at once. */
static bool read_chunk(struct child *child, struct stream *stream)
{
    char chunk[CHUNK];
    ssize_t size = read(event_get_fd(stream->readable), chunk, sizeof chunk);

    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            event_del(stream->readable);
        return false;
    }
    if (stream == &child->errors && child->relays_errors)
        fwrite(chunk, 1, (size_t)size, stderr);
    if (stream == &child->errors)
        keep_tail(&stream->kept, chunk, (size_t)size);
    else if (stream->kept.size <= COMMAND_MAX_RESULT) /* a little more shows the kind that there was more */
        buffer_add(&stream->kept, chunk, (size_t)size);
    child->written += (size_t)size;
    return true;
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;

    (void)what;
    read_chunk(child, fd == child->program.output ? &child->output : &child->errors);
    if (child->written > COMMAND_MAX_WRITTEN)
        end_for(child, ENDING_TOO_LARGE);
}

static void on_deadline(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;

    (void)fd, (void)what;
    if (child->ended_for == ENDING_COMPLETE)
        end_for(child, ENDING_TIMED_OUT);
    else
        program_kill(&child->program);
}

/* Does not wait for the pipe's end, which a process that left the group could hold for ever. */
static void read_last_words(struct child *child, struct stream *stream)
{
    for (int i = 0; i < MOST_CHUNKS_IN_A_PIPE && read_chunk(child, stream); i++)
        continue;
    event_free(stream->readable);
}

static void report(struct child *child, const struct observation *seen)
{
    event_free(child->ended);
    program_release(&child->program);
    child->observed(child->arg, seen);
    buffer_free(&child->output.kept);
    buffer_free(&child->errors.kept);
    free(child);
}

/* A sandbox that could not be made has said why itself. */
static void report_not_spawned(struct child *child, int error)
{
    if (child->errors.kept.size == 0)
        buffer_printf(&child->errors.kept, "%s: %s", child->program_name, strerror(error));
    report(child, &(struct observation){ .ending = ENDING_NOT_SPAWNED,
                                         .status = error,
                                         .errors = buffer_span(&child->errors.kept) });
}

static void on_ended(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;

    (void)fd, (void)what;
    if (!program_has_ended(&child->program))
        return;
    event_free(child->deadline);
    read_last_words(child, &child->output);
    read_last_words(child, &child->errors);

    struct program_end end = program_reap(&child->program, buffer_span(&child->errors.kept));
    if (end.error != 0) {
        report_not_spawned(child, end.error);
        return;
    }
    report(child, &(struct observation){ .ending = child->ended_for,
                                         .sent = true,
                                         .status = end.status,
                                         .output = buffer_span(&child->output.kept),
                                         .errors = buffer_span(&child->errors.kept) });
}

static void on_not_spawned(evutil_socket_t fd, short what, void *arg)
{
    struct child *child = arg;

    (void)fd, (void)what;
    report_not_spawned(child, child->spawn_error);
}

static struct event *watch(struct event_base *loop, int fd, short what, event_callback_fn callback,
                           struct child *child, const struct timeval *timeout)
{
    struct event *event = memory_require(event_new(loop, fd, what, callback, child));

    event_add(event, timeout);
    return event;
}

struct child *child_start_with(struct event_base *loop, const struct command *command,
                               char *const variables[], struct span input, observed_fn *observed, void *arg)
{
    struct child *child = memory_new(1, sizeof *child);
    const struct program *program = &child->program;
    struct timeval timeout = clock_timeval(command->timeout);

    *child = (struct child){ .program_name = command->argv.items[0],
                             .relays_errors = command->at_home,
                             .ended_for = ENDING_COMPLETE,
                             .observed = observed,
                             .arg = arg };
    child->spawn_error = program_start(&child->program, command, variables, input);
    if (child->spawn_error != 0) {
        child->ended = watch(loop, -1, 0, on_not_spawned, child, &(struct timeval){ 0 });
        return child;
    }
    child->ended = watch(loop, program->ended, EV_READ | EV_PERSIST, on_ended, child, NULL);
    child->deadline = watch(loop, -1, 0, on_deadline, child, command->timeout < FOREVER ? &timeout : NULL);
    child->output.readable = watch(loop, program->output, EV_READ | EV_PERSIST, on_readable, child, NULL);
    child->errors.readable = watch(loop, program->errors, EV_READ | EV_PERSIST, on_readable, child, NULL);
    return child;
}

struct child *child_start(struct event_base *loop, const struct command *command, const struct task *task,
                          observed_fn *observed, void *arg)
{
    const char *traceparent = traceparent_checked(task->traceparent);
    char *variables[] = {
        string_format("TASKWELL_ID=%s", task->id),
        string_format("TASKWELL_TENANT=%s", task->tenant),
        traceparent ? string_format("TRACEPARENT=%s", traceparent) : NULL,
        NULL,
    };
    struct child *child = child_start_with(loop, command, variables, task->draft.payload, observed, arg);

    for (char **variable = variables; *variable != NULL; variable++)
        free(*variable);
    return child;
}

void child_interrupt(struct child *child)
{
    end_for(child, ENDING_INTERRUPTED);
}
