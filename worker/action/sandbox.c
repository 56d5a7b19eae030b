#include "action/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "action/keeper.h"
#include "action/search_path.h"
#include "base/memory.h"

/* The descriptor after the wires. It stays good when an upgrade replaces the file. */
#define KEEPER_PATH "/proc/self/fd/7"
#define KEEPER_FLAG "--keep-command"
#define SELF "/proc/self/exe"
#define LIBRARY_PATH "LD_LIBRARY_PATH"

_Static_assert(WIRES == 7, "KEEPER_PATH names the next descriptor");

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

/* A mount point cannot be renamed. Otherwise a program could move a folder aside, covers and all, and put its
 * own in that place. Outer folders come first, since a bind hides the mounts that were made under it. */
static void add_pins(struct words *argv, struct words *pinned, const char *path)
{
    bool movable = access("/", W_OK) == 0;

    for (const char *end = path; (end = strchr(end + 1, '/')) != NULL;) {
        struct span name = { path, (size_t)(end - path) };
        char *folder = span_copy(name);

        if (movable && !words_have(pinned, name)) {
            words_add(pinned, name);
            ADD(argv, "--dev-bind", folder, folder);
        }
        movable = access(folder, W_OK) == 0;
        free(folder);
    }
}

/* What the next start will run: after an upgrade, that is another file than ours. */
static void add_executable(struct words *paths)
{
    char link[PATH_MAX] = "";

    if (readlink(SELF, link, sizeof link - 1) <= 0)
        return;

    char *replaced = strstr(link, " (deleted)");
    if (replaced != NULL)
        *replaced = '\0';
    if (access(link, F_OK) == 0)
        words_add(paths, span_of(link));
}

/* Looked up for each run, since files come and go and links are pointed elsewhere. */
static void add_covers(struct words *argv, const struct words *hidden)
{
    struct words folders = { 0 }, files = { 0 }, read_only = { 0 }, pinned = { 0 };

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
    add_executable(&read_only);

    const struct words *kinds[] = { &read_only, &files, &folders };
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        for (size_t i = 0; i < kinds[kind]->count; i++)
            if (!lies_in(&folders, kinds[kind]->items[i]))
                add_pins(argv, &pinned, kinds[kind]->items[i]);
    for (size_t i = 0; i < read_only.count; i++)
        ADD(argv, "--ro-bind", read_only.items[i], read_only.items[i]);
    for (size_t i = 0; i < files.count; i++)
        if (!lies_in(&folders, files.items[i]))
            ADD(argv, "--ro-bind", "/dev/null", files.items[i]); /* where devices may not be opened */
    for (size_t i = 0; i < folders.count; i++)
        if (!lies_in(&folders, folders.items[i]))
            ADD(argv, "--perms", "0000", "--tmpfs", folders.items[i], "--remount-ro", folders.items[i]);
    words_free(&pinned);
    words_free(&read_only);
    words_free(&folders);
    words_free(&files);
}

pid_t sandbox_spawn(const struct invocation *invocation, const int wires[static WIRES],
                    const struct words *hidden)
{
    int self = open(SELF, O_PATH | O_CLOEXEC);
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

    pid_t pid = spawn_wrapper(
        &(struct invocation){ path, argv.items, .environment = invocation->environment }, wires, self);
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
    keeper_run(&(struct invocation){ argv[2], argv + 3, .environment = environ },
               (int[]){ 0, 1, 2, 3, 4, 5, 6 }, SAME_USER);
}
