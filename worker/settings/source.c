#include "settings/source.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

bool name_is_safe(const char *name, const char *also)
{
    for (const char *at = name; *at != '\0'; at++)
        if (!isalnum((unsigned char)*at) && strchr("._-", *at) == NULL && strchr(also, *at) == NULL)
            return false;
    return *name != '\0' && strlen(name) <= NAME_MAX_SIZE;
}

static const char *home_folder(void)
{
    const char *home = getenv("HOME");

    if (home != NULL && *home == '/')
        return home;

    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_dir : "/";
}

char *path_from(const char *folder, const char *path)
{
    if (*path == '/')
        return string_copy(path);
    if (strncmp(path, "~/", 2) == 0)
        folder = home_folder();
    if (strncmp(path, "~/", 2) == 0 || strncmp(path, "./", 2) == 0)
        path += 2;
    return string_format("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, path);
}

const struct assignment *section_assignment(const struct section *section, const char *name)
{
    for (size_t i = section->count; i > 0; i--)
        if (strcmp(section->assignments[i - 1].name, name) == 0)
            return &section->assignments[i - 1];
    return NULL;
}

bool origin_blame(const char *origin, struct problem *problem)
{
    const char *hint = problem->hint;

    if (origin != NULL)
        problem_say(problem, "%s: %s", origin, problem->detail);
    return problem_hint(problem, hint);
}

bool section_blame(const struct section *section, const char *name, struct problem *problem)
{
    const struct assignment *assignment = name ? section_assignment(section, name) : NULL;

    return origin_blame(assignment ? assignment->origin : section->origin, problem);
}

bool section_blame_value(const struct section *section, const char *name, struct problem *problem)
{
    origin_blame(name, problem);
    return section_blame(section, name, problem);
}

void section_add(struct section *section, struct assignment assignment)
{
    section->assignments = memory_resize(section->assignments, section->count + 1, sizeof assignment);
    section->assignments[section->count++] = assignment;
}

struct section *source_add(struct source *source, enum section_type type, const char *name)
{
    source->sections = memory_resize(source->sections, source->count + 1, sizeof *source->sections);
    source->sections[source->count] = (struct section){ .type = type, .name = string_copy(name) };
    return &source->sections[source->count++];
}

void source_free(struct source *source)
{
    for (struct section *section = source->sections; section < source->sections + source->count; section++) {
        for (size_t i = 0; i < section->count; i++) {
            free(section->assignments[i].name);
            free(section->assignments[i].value);
            free(section->assignments[i].origin);
        }
        free(section->assignments);
        free(section->name);
        free(section->origin);
    }
    free(source->sections);
    free(source->file);
    free(source->file_folder);
    free(source->working_folder);
}
