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

static void add_override(struct source *source, const struct setting *setting, const char *value,
                         char *origin, bool hidden)
{
    section_add(&source->sections[0],
                (struct assignment){ string_copy(setting->name), span_copy(span_trim(span_of(value))), origin,
                                     source->working_folder, hidden });
}

static void gather_variables(struct source *source)
{
    const struct section_table *table = &section_tables[SECTION_SERVER];

    for (size_t i = 0; i < table->count; i++) {
        char *variable = setting_variable(&table->rows[i]);
        const char *value = getenv(variable);

        if (value != NULL && *value != '\0')
            add_override(source, &table->rows[i], value, string_format("variable %s", variable), true);
        free(variable);
    }
}

static bool is_mentioned(const struct source *source, const char *variable)
{
    for (size_t i = 0; i < source->count; i++)
        for (size_t j = 0; j < source->sections[i].count; j++)
            if (strstr(source->sections[i].assignments[j].value, variable) != NULL)
                return true;
    return false;
}

bool source_check_variables(const struct source *source, struct problem *problem)
{
    bool good = true;

    for (char **pair = environ; good && *pair != NULL; pair++) {
        if (string_after(*pair, "TASK_") == NULL)
            continue;

        size_t edits = 0;
        char *variable = span_copy((struct span){ *pair, strcspn(*pair, "=") });
        const struct setting *nearest = setting_nearest(SECTION_SERVER, variable + strlen("TASK_"), &edits);
        char *meant = setting_variable(nearest);

        if (edits <= strlen(nearest->name) / 6 && strcmp(variable, meant) != 0 &&
            !is_mentioned(source, variable))
            good = problem_say(problem, "unknown variable %s (did you mean %s?)", variable, meant);
        free(variable);
        free(meant);
    }
    return good;
}

struct flag {
    const struct setting *setting; /* NULL for --config */
    const char *value;
};

static bool name_flag(const char *word, struct flag *flag, struct problem *problem)
{
    size_t edits = 0;

    if (strncmp(word, "--", 2) != 0)
        return problem_say(problem, "unexpected argument \"%.80s\"", word);
    if (strcmp(word, "--config") == 0)
        return true;
    flag->setting = setting_nearest(SECTION_SERVER, word + 2, &edits);
    if (edits == 0)
        return true;

    char *meant = setting_flag(flag->setting);
    if (edits <= 2)
        problem_say(problem, "unknown flag %.80s (did you mean %s?)", word, meant);
    else
        problem_say(problem, "unknown flag %.80s", word);
    free(meant);
    return problem_hint(problem, "Run taskwell start --help for the flags.");
}

/* Reads the flag at *next and moves past it. */
static bool take_flag(int count, char *const words[], int *next, struct flag *flag, struct problem *problem)
{
    const char *word = words[(*next)++];
    const char *equals = strchrnul(word, '=');
    char *name = span_copy((struct span){ word, (size_t)(equals - word) });
    bool known = name_flag(name, flag, problem);

    free(name);
    if (!known)
        return false;
    if (*equals == '\0' && (*next == count || strncmp(words[*next], "--", 2) == 0))
        return problem_say(problem, "flag %s needs a value", word);
    flag->value = *equals == '=' ? equals + 1 : words[(*next)++];
    return true;
}

bool source_gather(struct source *source, int flag_count, char *const flags[], struct problem *problem)
{
    struct flag *given = memory_new((size_t)flag_count, sizeof *given);
    size_t count = 0;
    const char *file = getenv("TASK_CONFIG");
    bool good = true;

    *source = (struct source){ .working_folder = getcwd(NULL, 0) };
    if (source->working_folder == NULL) /* It was removed. */
        source->working_folder = string_copy("/");
    source_add(source, SECTION_SERVER, NULL);

    for (int next = 0; good && next < flag_count; count++) {
        good = take_flag(flag_count, flags, &next, &given[count], problem);
        if (given[count].setting == NULL)
            file = given[count].value;
    }
    good = good && (file == NULL || *file == '\0' || source_read_file(source, file, problem));
    gather_variables(source);
    for (size_t i = 0; good && i < count; i++) {
        if (given[i].setting == NULL)
            continue;
        char *flag = setting_flag(given[i].setting);
        add_override(source, given[i].setting, given[i].value, string_format("flag %s", flag), false);
        free(flag);
    }
    free(given);
    return good;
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
