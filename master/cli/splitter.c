#include "master/cli/splitter.h"

#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"
#include "task/draft.h"

/* Enough bytes to know a byte order mark, or UTF-16. */
enum { TELLING_SIZE = 4 };

enum extent { EXTENT_WHOLE, EXTENT_BROKEN, EXTENT_UNFINISHED };

static bool is_one_of(char character, const char *set)
{
    return character != '\0' && strchr(set, character) != NULL;
}

/* Finds the end of the object that the text starts with. A line break in a string shows that it has none, and
 * so does a `{` where no value can stand, as on the line after one that was cut short. */
static enum extent measure(struct span text, size_t *size)
{
    size_t depth = 0;
    bool quoted = false, escaped = false;
    char previous = ':';

    for (size_t i = 0; i < text.size; i++) {
        char character = text.at[i];

        if (quoted) {
            if (character == '\n')
                return EXTENT_BROKEN;
            quoted = escaped || character != '"';
            escaped = !escaped && character == '\\';
            continue;
        }
        if (character == '{' && !is_one_of(previous, ":[,"))
            return EXTENT_BROKEN;
        depth += character == '{';
        if (character == '}' && --depth == 0) {
            *size = i + 1;
            return EXTENT_WHOLE;
        }
        quoted = character == '"';
        if ((unsigned char)character > ' ')
            previous = character;
    }
    return EXTENT_UNFINISHED;
}

static struct span unused(const struct splitter *splitter)
{
    struct span window = buffer_span(&splitter->window);

    return (struct span){ window.at + splitter->used, window.size - splitter->used };
}

static void use(struct splitter *splitter, size_t size)
{
    const char *at = unused(splitter).at, *end = at + size;

    for (; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++)
        splitter->lines_used++;
    splitter->used += size;
}

void splitter_feed(struct splitter *splitter, struct span bytes)
{
    struct span rest = unused(splitter);

    if (splitter->used > 0)
        memmove(splitter->window.bytes, rest.at, rest.size);
    buffer_truncate(&splitter->window, rest.size);
    buffer_add_span(&splitter->window, bytes);
    splitter->used = 0;
    splitter->ended = bytes.size == 0;
}

void splitter_free(struct splitter *splitter)
{
    buffer_free(&splitter->window);
}

/* Drops bytes up to a line that starts with `{`, then reports all that was dropped as one piece. */
static enum split skip_broken(struct splitter *splitter, struct piece *piece)
{
    for (struct span rest; (rest = unused(splitter)).size > 0; use(splitter, 1)) {
        if (rest.at[0] == '\n' && rest.size == 1 && !splitter->ended)
            return SPLIT_HUNGRY;
        if (rest.at[0] == '\n' && rest.at[1] == '{')
            break;
        if ((unsigned char)rest.at[0] > ' ')
            splitter->broken_last_line = splitter->lines_used + 1;
    }
    if (unused(splitter).size == 0 && !splitter->ended)
        return SPLIT_HUNGRY;
    piece->line = splitter->broken_line;
    piece->last_line = splitter->broken_last_line;
    piece->problem = splitter->why;
    splitter->broken_line = 0;
    return SPLIT_BROKEN;
}

static enum split give_up(struct splitter *splitter, struct piece *piece, const char *why)
{
    splitter->given_up = true;
    problem_set(&piece->problem, 400, "invalid_json", "%s", why);
    return SPLIT_BROKEN;
}

static enum split reject(struct splitter *splitter, struct piece *piece, int status, const char *why)
{
    problem_set(&splitter->why, status, status == 413 ? "too_large" : "invalid_json", "%s%s", why,
                splitter->array_line ? "; the rest of the input was not read" : "");
    if (splitter->array_line != 0) {
        splitter->given_up = true;
        piece->problem = splitter->why;
        return SPLIT_BROKEN;
    }
    splitter->broken_line = splitter->broken_last_line = piece->line;
    return skip_broken(splitter, piece);
}

/* Passes white space, commas, the brackets of an array, and byte order marks, which `cat` leaves anywhere. */
static void skip_between(struct splitter *splitter)
{
    for (struct span rest; (rest = unused(splitter)).size > 0;) {
        size_t mark = rest.size - utf8_without_bom(rest).size;

        if (rest.at[0] == '[' && splitter->array_line == 0)
            splitter->array_line = splitter->lines_used + 1;
        else if (rest.at[0] == ']' && splitter->array_line != 0)
            splitter->array_line = 0;
        else if (mark == 0 && !is_one_of(rest.at[0], " \t\r\n,"))
            return;
        use(splitter, mark ? mark : 1);
    }
}

enum split splitter_next(struct splitter *splitter, struct piece *piece)
{
    if (splitter->given_up)
        return SPLIT_END;
    if (splitter->broken_line != 0)
        return skip_broken(splitter, piece);
    skip_between(splitter);

    struct span rest = unused(splitter);
    size_t size = 0;

    piece->line = piece->last_line = splitter->lines_used + 1;
    if (!splitter->ended && rest.size < TELLING_SIZE)
        return SPLIT_HUNGRY;
    if (rest.size == 0 && splitter->array_line == 0)
        return SPLIT_END;
    if (rest.size == 0) {
        piece->line = piece->last_line = splitter->array_line;
        return give_up(splitter, piece, "the array that starts here has no end; was the input cut short?");
    }
    if (!splitter->begun && memchr(rest.at, '\0', MIN(rest.size, TELLING_SIZE)) != NULL)
        return give_up(splitter, piece, "the input is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    splitter->begun = true;
    if (rest.at[0] != '{')
        return reject(splitter, piece, 400, "a draft is a JSON object, and starts with {");

    enum extent extent = measure(rest, &size);
    if (extent == EXTENT_UNFINISHED && rest.size > DRAFT_MAX_SIZE)
        return reject(splitter, piece, 413, "the draft does not end within 1 MiB");
    if (extent == EXTENT_UNFINISHED && !splitter->ended)
        return SPLIT_HUNGRY;
    if (extent != EXTENT_WHOLE)
        return reject(splitter, piece, 400, "the draft has no end: a closing quote or } is missing");

    use(splitter, size);
    piece->text = (struct span){ rest.at, size };
    piece->last_line = splitter->lines_used + 1;
    return SPLIT_DRAFT;
}
