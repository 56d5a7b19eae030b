#include "master/secrets_key.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "catalog/seal.h"

#define KEY_FILE "secrets_key"
#define UNFINISHED_FILE KEY_FILE ".new"

/* It is on the disk, whole, before anything can be encrypted with it. */
static bool make_key(int folder)
{
    char *key = seal_new_secret("");
    int file = openat(folder, UNFINISHED_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool made = file >= 0 && dprintf(file, "%s\n", key) > 0 && fsync(file) == 0 &&
                renameat(folder, UNFINISHED_FILE, folder, KEY_FILE) == 0 && fsync(folder) == 0;

    if (file >= 0)
        close(file);
    seal_forget(key);
    return made;
}

bool secrets_key_provide(const struct state_dir *state_dir, struct catalog *catalog, struct problem *problem)
{
    /* A key that is only out of reach, as behind a link to an unmounted disk, must not be replaced. */
    bool exists = fstatat(state_dir->folder, KEY_FILE, &(struct stat){ 0 }, AT_SYMLINK_NOFOLLOW) == 0 ||
                  errno != ENOENT;

    if (!exists && catalog->secrets_keys.count > 0)
        return true;
    if (!exists && !make_key(state_dir->folder))
        return problem_say(problem, "could not write \"%s/" KEY_FILE "\": %s", state_dir->path,
                           strerror(errno));

    /* Workers get a copy, since they may run as a user who cannot read the file. */
    char *reference = string_format("file:%s/" KEY_FILE, state_dir->path);
    struct secret *stored = secret_open(reference, problem);
    if (stored != NULL)
        secrets_add(&catalog->secrets_keys, secret_holding(secret_value(stored)));
    secret_free(stored);
    free(reference);
    return stored != NULL;
}
