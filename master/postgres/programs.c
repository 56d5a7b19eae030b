#include "master/postgres/programs.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum { ANY_VERSION = 0 };

/* It says "postgres (PostgreSQL) 18.6". 0 if it does not run. */
static int ask_version(const char *server)
{
    posix_spawn_file_actions_t actions;
    char said[128] = "";
    int ends[2];
    pid_t child;

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);

    bool answered = posix_spawn(&child, server, &actions, NULL,
                                (char *const *)(const char *[]){ server, "-V", NULL }, environ) == 0 &&
                    waitpid(child, NULL, 0) == child && read(ends[0], said, sizeof said - 1) > 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    close(ends[1]);
    return answered ? (int)strtol(said + strcspn(said, "0123456789"), NULL, 10) : 0;
}

/* Links are followed, since the other programs lie beside the real one. */
static void consider(struct programs *best, const char *candidate, int wanted)
{
    char *server = wanted != ANY_VERSION && best->folder != NULL ? NULL : realpath(candidate, NULL);
    int version = server ? ask_version(server) : 0;

    if (version > best->version && (wanted == ANY_VERSION || version == wanted)) {
        free(best->folder);
        *best = (struct programs){
            span_copy((struct span){ server, (size_t)(strrchr(server, '/') + 1 - server) }), version
        };
    }
    free(server);
}

static struct programs search_debian(int wanted)
{
    struct programs best = { 0 };
    glob_t found;

    glob("/usr/lib/postgresql/*/bin/postgres", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        consider(&best, found.gl_pathv[i], wanted);
    globfree(&found);
    return best;
}

static struct programs search_path(struct programs best, int wanted)
{
    for (struct span rest = span_of(getenv("PATH")); rest.at != NULL;) {
        struct span folder = span_cut(&rest, ':');
        char *candidate = string_format("%.*s/postgres", (int)folder.size, folder.at);

        if (folder.size > 0 && *candidate == '/')
            consider(&best, candidate, wanted);
        free(candidate);
    }
    return best;
}

struct programs programs_of_version(int version)
{
    return search_path(search_debian(version), version);
}

struct programs programs_usual(void)
{
    struct programs debian = search_debian(ANY_VERSION);

    return debian.folder ? debian : search_path(debian, ANY_VERSION);
}

struct programs programs_newest(void)
{
    return programs_of_version(ANY_VERSION);
}
