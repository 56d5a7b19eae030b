#include "settings/source.h"

#include <ctype.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/flags.h"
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

/* One for each row of [server], and then --config. */
struct flag {
    char *name;
    const char *value;
};

static bool take_flag(void *arg, int flag, char *value, struct problem *problem)
{
    struct flag *given = arg;
    size_t edits = 0;

    if (flag >= 0) {
        given[flag].value = value;
        return value != NULL || problem_say(problem, "flag %s needs a value", given[flag].name);
    }
    if (flag == FLAG_IS_WORD)
        return problem_say(problem, "unexpected argument \"%.80s\"", value);

    char *name = span_copy((struct span){ value, strcspn(value, "=") });
    char *meant = setting_flag(setting_nearest(SECTION_SERVER, name + strspn(name, "-"), &edits));
    if (edits <= 2)
        problem_say(problem, "unknown flag %.80s (did you mean %s?)", name, meant);
    else
        problem_say(problem, "unknown flag %.80s", name);
    free(name);
    free(meant);
    return problem_hint(problem, "Run taskwell start --help for the flags.");
}

bool source_gather(struct source *source, int flag_count, char *const flags[], struct problem *problem)
{
    const struct section_table *table = &section_tables[SECTION_SERVER];
    size_t rows = table->count;
    struct option *known = memory_new(rows + 2, sizeof *known);
    struct flag *given = memory_new(rows + 1, sizeof *given);

    *source = (struct source){ .working_folder = getcwd(NULL, 0) };
    if (source->working_folder == NULL) /* It was removed. */
        source->working_folder = string_copy("/");
    source_add(source, SECTION_SERVER, NULL);
    for (size_t i = 0; i <= rows; i++) {
        given[i].name = i < rows ? setting_flag(&table->rows[i]) : string_copy("--config");
        known[i] = (struct option){ given[i].name + strlen("--"), required_argument, NULL, (int)i };
    }

    bool good = flags_parse(known, flag_count, flags, take_flag, given, problem);
    const char *file = given[rows].value ? given[rows].value : getenv("TASK_CONFIG");
    good = good && (file == NULL || *file == '\0' || source_read_file(source, file, problem));
    gather_variables(source);
    for (size_t i = 0; i <= rows; i++) {
        if (i < rows && given[i].value != NULL)
            add_override(source, &table->rows[i], given[i].value, string_format("flag %s", given[i].name),
                         false);
        free(given[i].name);
    }
    free(known);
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
