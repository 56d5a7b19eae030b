#include "test/unit/settings_text.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FLAGS = 16 };

static char folder[] = "/tmp/taskwell-settings-XXXXXX";
static struct words files;

static void remove_folder(void)
{
    for (size_t i = 0; i < files.count; i++)
        unlink(files.items[i]);
    rmdir(folder);
}

const char *settings_text_file(const char *name, const char *content)
{
    static char path[PATH_MAX];

    if (files.count == 0) {
        cr_assert_not_null(mkdtemp(folder));
        atexit(remove_folder);
    }
    snprintf(path, sizeof path, "%s/%s", folder, name);
    words_add(&files, span_of(path));

    FILE *file = fopen(path, "w");
    cr_assert(file != NULL && fputs(content, file) >= 0 && fclose(file) == 0);
    return path;
}

struct settings *settings_text_try(const char *text, const char *flags, struct problem *problem)
{
    char *line = string_format("--config %s %s", settings_text_file("t.ini", text), flags);
    char *words[MAX_FLAGS];
    int count = 0;

    for (char *rest = line; count < MAX_FLAGS && (words[count] = strtok_r(NULL, " ", &rest)) != NULL;)
        count++;

    struct settings *settings = settings_load(count, words, problem);
    free(line);
    return settings;
}

struct settings *settings_text_load(const char *text)
{
    struct problem problem;
    struct settings *settings = settings_text_try(text, "", &problem);

    cr_assert_not_null(settings, "%s", problem.detail);
    return settings;
}
