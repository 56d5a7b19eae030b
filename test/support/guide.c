#include "test/support/guide.h"

#include <ctype.h>
#include <libgen.h>

#include "test/support/imitation.h"

#define FENCE "\n```"

struct block {
    const char *language, *code;
};

const char *guide_read(const char *path, const struct stub *stub)
{
    const char *page = file_read(path);

    cr_assert_str_not_empty(page, "there is no %s", path);
    return stub ? keep(replaced(page, "127.0.0.1:18089", text("127.0.0.1:%d", stub->port))) : page;
}

/* Moves past the next block. Its language is NULL if there is none. */
static struct block next_block(const char **rest)
{
    const char *opening = strstr(*rest, FENCE);

    if (opening == NULL)
        return (struct block){ 0 };

    const char *language = opening + strlen(FENCE), *code = strchr(language, '\n'),
               *end = strstr(code, FENCE);
    cr_assert_not_null(end, "a block has no end: %.100s", opening);
    *rest = end + strlen(FENCE);
    return (struct block){ text("%.*s", (int)(code - language), language),
                           text("%.*s", (int)(end - code), code + 1) };
}

const char *guide_settings(const char *page)
{
    const char *settings = "";

    for (struct block block; (block = next_block(&page)).language != NULL;)
        if (same(block.language, "ini"))
            settings = text("%s%s", settings, block.code);
    return settings;
}

static char *without_spaces(const char *source)
{
    char *copy = text("%s", source), *end = copy;

    for (; *source != '\0'; source++)
        if (!isspace((unsigned char)*source))
            *end++ = *source;
    *end = '\0';
    return copy;
}

static void assert_shown(const char *output, const char *shown)
{
    char *lines = text("%s", shown);

    for (char *line; (line = strsep(&lines, "\n")) != NULL;) {
        const char *rest = without_spaces(output);
        char *pieces = keep(replaced(without_spaces(line), "...", "\n"));

        for (char *piece; (piece = strsep(&pieces, "\n")) != NULL; rest += strlen(piece)) {
            rest = strstr(rest, piece);
            cr_assert_not_null(rest, "the guide shows\n%s\nbut the output is\n%.3000s", line, output);
        }
    }
}

static const char *run_block(const char *code, const struct daemon *daemon)
{
    code = keep(replaced(code, "http://127.0.0.1:8080", daemon->url));
    cr_assert(!contains(code, ":8080") && !contains(code, ":18089"),
              "this would reach a server that is not the test's: %s", code);

    struct outcome outcome =
        run_program(ARGS("env", "-C", scratch(""), "bash", "-eo", "pipefail", "-c", code), NULL);
    cr_assert_eq(outcome.status, 0, "exit status %d of\n%s\n%.2000s%.2000s", outcome.status, code,
                 outcome.out, outcome.err);
    return text("%s%s", outcome.out, outcome.err);
}

int guide_run(const char *page, const struct daemon *daemon)
{
    const char *output = NULL;
    int count = 0;

    setenv("PATH",
           text("%s:%s:%s", dirname(built("taskwell")), dirname(text("%s", postgres_program("psql"))),
                getenv("PATH")),
           true);
    setenv("TASK_URL", daemon->url, true);
    setenv("TASK_STATE_DIR", daemon->state_dir, true);
    setenv("TASK_PID_FILE", daemon->pid_file, true);
    if (daemon->database != NULL)
        setenv("TASK_DB_URL", daemon->database->url, true);
    setenv("no_proxy", "*", true);
    for (struct block block; (block = next_block(&page)).language != NULL;) {
        if (same(block.language, "text") && output != NULL)
            assert_shown(output, block.code);
        output = same(block.language, "sh") ? run_block(block.code, daemon) : NULL;
        count += output != NULL;
    }
    return count;
}
