/* Gathers the settings: the file first, and over it the variables and the flags. */
#include "settings/source.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/memory.h"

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
