#include "task/splitter.h"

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

static bool is_visible(char character)
{
    return (unsigned char)character > ' ';
}

/* Whether a line starts here that is not part of a pretty-printed object. */
static bool starts_afresh(char before, char character)
{
    return before == '\n' && is_visible(character) && !is_one_of(character, "\"}]");
}

/* Whether a `{` at this place of a line-wise draft belongs to the next one: no value can stand there. */
static bool starts_next_draft(char last_visible, char character)
{
    return character == '{' && !is_one_of(last_visible, ":[,");
}

/* Finds the end of the draft that `rest` starts with, or else how far it looked. Stray text after the closing
 * brace counts as part of it, so that a draft with one brace too many is refused rather than shortened. */
static enum extent measure(const struct splitter *splitter, size_t *size)
{
    const char *at = splitter->rest.at, *brackets = at[0] == '[' ? "[]" : "{}";
    bool by_lines = splitter->array_line == 0, quoted = false, escaped = false;
    size_t depth = 0;
    char last_visible = ':';

    for (size_t i = 0; i < splitter->rest.size; i++) {
        if (quoted && by_lines && at[i] == '\n')
            return EXTENT_BROKEN;
        if (quoted) {
            quoted = escaped || at[i] != '"';
            escaped = !escaped && at[i] == '\\';
            *size = i + 1;
            continue;
        }
        if (depth == 0 && i > 0 &&
            (is_one_of(at[i], by_lines ? "\n" : ",]") ||
             (at[*size - 1] == '}' && is_one_of(at[i], "{[\xef"))))
            return EXTENT_WHOLE;
        /* Without the second test, many drafts with no end would each be followed to the end of the input. */
        if (by_lines && (starts_next_draft(last_visible, at[i]) ||
                         (i > 0 && i < splitter->overrun && starts_afresh(at[i - 1], at[i]))))
            return EXTENT_BROKEN;
        depth += at[i] == brackets[0];
        depth -= at[i] == brackets[1] && depth > 0;
        quoted = at[i] == '"';
        if (is_visible(at[i]))
            last_visible = at[i];
        if (i == 0 || (is_visible(at[i]) && at[i] != ','))
            *size = i + 1;
    }
    return depth > 0 || quoted || splitter->more ? EXTENT_UNFINISHED : EXTENT_WHOLE;
}

static void use(struct splitter *splitter, size_t size)
{
    const char *at = splitter->rest.at, *end = at + size;

    for (; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++)
        splitter->lines_used++;
    splitter->rest = span_after(splitter->rest, size);
    splitter->overrun -= MIN(splitter->overrun, size);
}

/* Drops a broken draft's lines. An indented `{` is taken for a draft only right after the first of them,
 * since further down it may be nested. */
static enum split skip_broken(struct splitter *splitter, struct piece *piece)
{
    struct piece *broken = &splitter->broken;

    for (; splitter->rest.size > 0; use(splitter, 1)) {
        char character = splitter->rest.at[0];
        int64_t line = splitter->lines_used + 1;

        if (starts_afresh(splitter->last_byte, character) ||
            (line > broken->line && broken->last_line == broken->line &&
             starts_next_draft(splitter->last_visible, character)))
            break;
        splitter->last_byte = character;
        if (is_visible(character)) {
            splitter->last_visible = character;
            broken->last_line = line;
        }
    }
    if (splitter->rest.size == 0 && splitter->more)
        return SPLIT_HUNGRY;
    *piece = *broken;
    broken->line = 0;
    return SPLIT_BROKEN;
}

static enum split give_up(struct piece *piece, const char *why)
{
    problem_set(&piece->problem, 400, "invalid_json", "%s", why);
    return SPLIT_FATAL;
}

static enum split refuse(struct splitter *splitter, struct piece *piece, int status, const char *why)
{
    problem_set(&piece->problem, status, status == 413 ? "too_large" : "invalid_json", "%s%s", why,
                splitter->array_line ? "; the rest of the input was not read" : "");
    if (splitter->array_line != 0)
        return SPLIT_FATAL;
    splitter->broken = *piece;
    splitter->last_byte = '\0';
    return skip_broken(splitter, piece);
}

/* Passes white space, commas, the brackets of an array, and byte order marks, which `cat` leaves anywhere. */
static void skip_between(struct splitter *splitter)
{
    for (struct span rest; (rest = splitter->rest).size > 0;) {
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
    if (splitter->broken.line != 0)
        return skip_broken(splitter, piece);
    skip_between(splitter);

    struct span rest = splitter->rest;
    size_t size = 0;

    piece->line = piece->last_line = splitter->lines_used + 1;
    if (splitter->more && rest.size < TELLING_SIZE)
        return SPLIT_HUNGRY;
    if (rest.size == 0 && splitter->array_line == 0)
        return SPLIT_END;
    if (rest.size == 0) {
        piece->line = piece->last_line = splitter->array_line;
        return give_up(piece, "the array that starts here has no end; was the input cut short?");
    }
    if (!splitter->begun && memchr(rest.at, '\0', MIN(rest.size, TELLING_SIZE)) != NULL)
        return give_up(piece, "the input is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    splitter->begun = true;
    if (rest.at[0] != '{' && splitter->array_line == 0)
        return refuse(splitter, piece, 400, "a draft is a JSON object, and starts with {");

    enum extent extent = measure(splitter, &size);
    if (extent == EXTENT_WHOLE) {
        use(splitter, size);
        piece->text = (struct span){ rest.at, size };
        piece->last_line = splitter->lines_used + 1;
        return SPLIT_DRAFT;
    }
    bool growing = extent == EXTENT_UNFINISHED && splitter->more;
    if (growing && rest.size <= DRAFT_MAX_SIZE + TELLING_SIZE)
        return SPLIT_HUNGRY;
    splitter->overrun = MAX(splitter->overrun, size);
    return growing ? refuse(splitter, piece, 413, "the draft does not end within 1 MiB")
                   : refuse(splitter, piece, 400, "the draft has no end: a closing quote or } is missing");
}
