#include "action/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "action/sandbox.h"
#include "action/search_path.h"
#include "action/spawn_request.h"
#include "base/memory.h"

/* bubblewrap exits with this plus the signal that ended the keeper. */
enum { SIGNALLED = 128 };

/* A file rather than a pipe, so that a program never reads half its input and we never wait for it to read.
 */
static bool open_input(struct span input, int *fd)
{
    *fd = memfd_create("payload", MFD_CLOEXEC);
    return *fd >= 0 && (input.size == 0 || pwrite(*fd, input.at, input.size, 0) == (ssize_t)input.size);
}

/* The mode lets a program under another account open /dev/stdout and /dev/stderr. */
static bool open_output(int *ours, int *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0 && fchmod(*theirs, 0622) == 0;
}

static bool open_wires(struct program *program, struct span input, int wires[static WIRES])
{
    if (pipe2(program->lifeline, O_CLOEXEC) != 0 || pipe2(program->warning, O_CLOEXEC) != 0)
        return false;
    wires[WIRE_WARNING] = program->warning[0];
    wires[WIRE_LIFELINE_READ] = program->lifeline[0];
    wires[WIRE_LIFELINE_WRITE] = program->lifeline[1];
    return open_input(input, &wires[WIRE_INPUT]) && open_output(&program->output, &wires[WIRE_OUTPUT]) &&
           open_output(&program->errors, &wires[WIRE_ERRORS]) &&
           open_output(&program->report, &wires[WIRE_REPORT]);
}

static struct words environment_with(char *const variables[])
{
    struct words environment = { 0 };

    words_add(&environment, span_of("PATH=" SEARCH_PATH));
    words_add(&environment, span_of("LANG=C.UTF-8"));
    for (; *variables != NULL; variables++)
        words_add(&environment, span_of(*variables));
    return environment;
}

static int start_child(struct program *program, const struct command *command, char *const variables[],
                       const int wires[static WIRES])
{
    char *path = search_path_find(command->argv.items[0]);
    struct words environment = environment_with(variables);
    struct invocation invocation = { path, command->argv.items,
                                     command->at_home ? variables : environment.items, command->at_home };

    program->child = command->isolation == ISOLATION_SANDBOX
                         ? sandbox_spawn(&invocation, wires, command->hidden)
                         : spawn_program(&invocation, wires, SAME_USER);
    int error = program->child < 0 ? errno : 0;
    words_free(&environment);
    free(path);
    return error;
}

/* A spawner that is busy will catch up, and one that is dead will be replaced along with this worker. */
static int ask_spawner(const struct command *command, char *const variables[], const int wires[static WIRES])
{
    return spawn_request_send(command->spawner, command->name, variables, wires) ? 0 : EAGAIN;
}

int program_start(struct program *program, const struct command *command, char *const variables[],
                  struct span input)
{
    int wires[WIRES] = { -1, -1, -1, -1, -1, -1, -1 };

    *program = (struct program){ command->isolation, -1, -1, -1, -1, -1, { -1, -1 }, { -1, -1 },
                                 { .error = EAGAIN } };
    int error = !open_wires(program, input, wires)        ? errno
                : command->isolation == ISOLATION_ACCOUNT ? ask_spawner(command, variables, wires)
                                                          : start_child(program, command, variables, wires);
    close_all((int[]){ wires[WIRE_INPUT], wires[WIRE_OUTPUT], wires[WIRE_ERRORS], wires[WIRE_REPORT] }, 4);
    if (error != 0)
        return error;

    /* Descriptors were just freed, so only the kernel can be short of memory. The program has begun, and
     * recovery knows what to do about a run that was cut off. */
    program->ended = program->child > 0 ? pidfd_open(program->child, 0) : program->report;
    memory_require(program->ended < 0 ? NULL : program);
    return 0;
}

static void pull(int line)
{
    while (write(line, "", 1) < 0 && errno == EINTR)
        continue;
}

void program_warn(const struct program *program)
{
    pull(program->warning[1]);
}

void program_kill(const struct program *program)
{
    pull(program->lifeline[1]);
}

static bool read_report(struct program *program)
{
    return read(program->report, &program->last_report, sizeof program->last_report) > 0;
}

bool program_has_ended(struct program *program)
{
    while (poll(&(struct pollfd){ .fd = program->ended, .events = POLLIN }, 1, 0) == 1)
        if (program->child > 0 || !read_report(program) || program->last_report.error != KEEPER_BEGUN)
            return true; /* and again when next asked, since a keeper that has reported closes its pipe */
    return false;
}

struct program_end program_reap(struct program *program, struct span errors)
{
    int status = 0;

    program_kill(program);
    if (program->child > 0)
        waitpid(program->child, &status, 0);
    if (program->isolation == ISOLATION_NONE)
        return (struct program_end){ .status = spawn_status(status) };

    /* After the kill, so that a keeper that has not begun by now can no longer start the program. */
    while (read_report(program))
        continue;
    if (program->last_report.error == KEEPER_BEGUN) /* and was killed */
        return (struct program_end){ .status = -SIGKILL };
    if (program->last_report.error == EAGAIN && spawn_status(status) > 0 && spawn_status(status) < SIGNALLED)
        return (struct program_end){ .error = sandbox_error(errors) };
    return program->last_report;
}

void program_release(struct program *program)
{
    if (program->ended != program->report)
        close_all(&program->ended, 1);
    close_all((int[]){ program->output, program->errors, program->report }, 3);
    close_all(program->lifeline, COUNT_OF(program->lifeline));
    close_all(program->warning, COUNT_OF(program->warning));
}

void program_keep(const struct command *command, char *const variables[], const int wires[static WIRES],
                  uid_t user)
{
    keeper_run(&(struct invocation){ search_path_find(command->argv.items[0]), command->argv.items,
                                     .environment = environment_with(variables).items },
               wires, user);
}
