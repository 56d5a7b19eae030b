#include "base/secret.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/utf8.h"

enum { SECRET_MAX_SIZE = 16 << 10 };

/* Differs once the file was replaced, written or given other rights. All zero if it is gone. */
struct stamp {
    ino_t inode;
    off_t size;
    struct timespec changed;
};

struct secret {
    char *reference, *value;
    const char *path; /* within `reference`; NULL for a variable */
    struct stamp stamp;
};

bool secret_is_reference(const char *text)
{
    return string_after(text, "env:") != NULL || string_after(text, "file:") != NULL;
}

static struct stamp stamp_of(const char *path)
{
    struct stat file;

    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return (struct stamp){ 0 };
    return (struct stamp){ file.st_ino, file.st_size, file.st_ctim };
}

static void forget_value(struct secret *secret)
{
    if (secret->value != NULL)
        explicit_bzero(secret->value, strlen(secret->value));
    free(secret->value);
}

static bool keep_value(struct secret *secret, struct span value, struct problem *problem)
{
    if (value.size > SECRET_MAX_SIZE)
        return problem_say(problem, "secret \"%s\" is over 16 KiB", secret->reference);
    value = span_trim(utf8_without_bom(value));
    if (value.size == 0)
        return problem_say(problem, "secret \"%s\" is empty", secret->reference);
    if (utf8_has_control(value)) /* It may go into a header. */
        return problem_say(problem, "secret \"%s\" must be one line without control characters",
                           secret->reference);
    forget_value(secret);
    secret->value = span_copy(value);
    return true;
}

static bool read_variable(struct secret *secret, struct problem *problem)
{
    const char *value = getenv(string_after(secret->reference, "env:"));

    if (value == NULL)
        return problem_say(problem, "secret \"%s\" is not set in the environment", secret->reference);
    return keep_value(secret, span_of(value), problem);
}

static bool read_file(struct secret *secret, struct problem *problem)
{
    char bytes[SECRET_MAX_SIZE + 1];

    secret->stamp = stamp_of(secret->path); /* First, so that a write during the read is seen next time. */

    FILE *file = fopen(secret->path, "re");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    bool kept = file == NULL || ferror(file) ? problem_say(problem, "could not read secret \"%s\": %s",
                                                           secret->reference, strerror(errno))
                                             : keep_value(secret, (struct span){ bytes, size }, problem);

    if (file != NULL)
        fclose(file);
    explicit_bzero(bytes, size);
    return kept;
}

struct secret *secret_open(const char *reference, struct problem *problem)
{
    if (!secret_is_reference(reference)) {
        problem_say(problem, "a secret cannot be written in clear");
        problem_hint(problem, "Write env:NAME or file:PATH, and put the whole value there.");
        return NULL;
    }

    struct secret *secret = memory_new(1, sizeof *secret);
    secret->reference = string_copy(reference);
    secret->path = string_after(secret->reference, "file:");
    if (secret->path ? read_file(secret, problem) : read_variable(secret, problem))
        return secret;
    secret_free(secret);
    return NULL;
}

struct secret *secret_holding(const char *value)
{
    struct secret *secret = memory_new(1, sizeof *secret);

    secret->value = string_copy(value);
    return secret;
}

void secret_free(struct secret *secret)
{
    if (secret == NULL)
        return;
    forget_value(secret);
    free(secret->reference);
    free(secret);
}

void secret_refresh(struct secret *secret)
{
    struct problem problem;

    if (secret->path == NULL)
        return;

    struct stamp now = stamp_of(secret->path);
    if (now.inode == secret->stamp.inode && now.size == secret->stamp.size &&
        now.changed.tv_sec == secret->stamp.changed.tv_sec &&
        now.changed.tv_nsec == secret->stamp.changed.tv_nsec)
        return;
    if (read_file(secret, &problem))
        log_info("SECRET_RENEWED", "secret", secret->reference);
    else
        log_warn("SECRET_KEPT", "secret", secret->reference, "cause", problem.detail);
}

const char *secret_path(const struct secret *secret)
{
    return secret->path;
}

const char *secret_value(const struct secret *secret)
{
    return secret->value;
}
