#include "action/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "action/keeper.h"
#include "action/search_path.h"
#include "base/memory.h"

/* The descriptor after the wires. It stays good when an upgrade replaces the file. */
#define KEEPER_PATH "/proc/self/fd/6"
#define KEEPER_FLAG "--keep-command"
#define LIBRARY_PATH "LD_LIBRARY_PATH"

_Static_assert(WIRES == 6, "KEEPER_PATH names the next descriptor");

#define ADD(argv, ...) add_all(argv, (const char *const[]){ __VA_ARGS__, NULL })

static void add_all(struct words *argv, const char *const words[])
{
    for (; *words != NULL; words++)
        words_add(argv, span_of(*words));
}

static bool lies_in(const struct words *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++) {
        const char *rest = string_after(path, folders->items[i]);

        if (rest != NULL && *rest == '/')
            return true;
    }
    return false;
}

/* Looked up for each run, since files come and go and links are pointed elsewhere. */
static void add_covers(struct words *argv, const struct words *hidden)
{
    struct words folders = { 0 }, files = { 0 };

    for (size_t i = 0; i < hidden->count; i++) {
        char *path = realpath(hidden->items[i], NULL);
        struct stat status;

        if (path != NULL && stat(path, &status) == 0 && !S_ISCHR(status.st_mode)) {
            struct words *kind = S_ISDIR(status.st_mode) ? &folders : &files;

            if (!words_have(kind, span_of(path)))
                words_add(kind, span_of(path));
        }
        free(path);
    }
    for (size_t i = 0; i < files.count; i++)
        if (!lies_in(&folders, files.items[i]))
            ADD(argv, "--ro-bind", "/dev/null", files.items[i]); /* where devices may not be opened */
    for (size_t i = 0; i < folders.count; i++)
        if (!lies_in(&folders, folders.items[i]))
            ADD(argv, "--perms", "0000", "--tmpfs", folders.items[i], "--remount-ro", folders.items[i]);
    words_free(&folders);
    words_free(&files);
}

pid_t sandbox_spawn(const struct invocation *invocation, const int wires[static WIRES],
                    const struct words *hidden)
{
    int self = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    if (self < 0)
        return -1;

    char *path = search_path_find(SANDBOX_PROGRAM);
    const char *libraries = getenv(LIBRARY_PATH);
    struct words argv = { 0 };

    ADD(&argv, SANDBOX_PROGRAM, "--unshare-user", "--unshare-pid", "--unshare-ipc", "--as-pid-1");
    ADD(&argv, "--dev-bind", "/", "/");
    add_covers(&argv, hidden);
    ADD(&argv, "--proc", "/proc", "--tmpfs", "/dev/shm");
    if (libraries != NULL)
        ADD(&argv, "--setenv", LIBRARY_PATH, libraries);
    ADD(&argv, KEEPER_PATH, KEEPER_FLAG, invocation->path);
    add_all(&argv, (const char *const *)invocation->argv);

    pid_t pid = spawn_wrapper(&(struct invocation){ path, argv.items, invocation->environment }, wires, self);
    int error = errno;
    close(self);
    words_free(&argv);
    free(path);
    errno = error;
    return pid;
}

int sandbox_error(struct span complaint)
{
    static const int shortages[] = { EAGAIN, ENOMEM, EMFILE, ENFILE };

    for (size_t i = 0; i < COUNT_OF(shortages) && complaint.size > 0; i++) {
        const char *words = strerror(shortages[i]);

        if (memmem(complaint.at, complaint.size, words, strlen(words)) != NULL)
            return shortages[i];
    }
    return EPERM;
}

/* The other side, inside the sandbox. It runs before main(), so any executable with this file can serve. */
__attribute__((constructor)) static void become_keeper(int argc, char **argv)
{
    if (argc < 4 || strcmp(argv[0], KEEPER_PATH) != 0 || strcmp(argv[1], KEEPER_FLAG) != 0)
        return;
    unsetenv("PWD"); /* bubblewrap's addition */
    unsetenv(LIBRARY_PATH);
    keeper_run(&(struct invocation){ argv[2], argv + 3, environ }, (int[]){ 0, 1, 2, 3, 4, 5 }, SAME_USER);
}
