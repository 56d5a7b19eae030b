/* Reads the settings file: headings, `name = value` lines and comments. */
#include "settings/source.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"

enum { MAX_FILE = 4 << 20, MAX_LINE = 16 << 10, MAX_SECTIONS = 4000, MAX_ASSIGNMENTS = 200 };

struct reading {
    struct source *source;
    unsigned line;
    struct section *section;
    struct problem *problem;
};

static char *place_of(const struct reading *reading)
{
    return string_format("%s:%u", reading->source->file, reading->line);
}

/* How far on the quote that `text` begins with is closed, or 0. As in a shell and in JSON, \" closes none. */
static size_t closing_quote(struct span text)
{
    for (size_t i = 1; i < text.size; i++) {
        if (text.at[i] == text.at[0])
            return i;
        i += text.at[i] == '\\' && text.at[0] == '"';
    }
    return 0;
}

/* A comment begins with `#` or `;`, first on the line or after a space, and not between quotes. */
static struct span without_comment(struct span line)
{
    for (size_t i = 0; i < line.size; i++) {
        const char *at = line.at + i;

        if ((*at == '#' || *at == ';') && (i == 0 || isspace((unsigned char)at[-1])))
            line.size = i;
        else if (*at == '\\')
            i++;
        else if (*at == '"' || *at == '\'')
            i += closing_quote(span_after(line, i));
    }
    return span_trim(line);
}

static struct section *find_section(struct source *source, enum section_type type, const char *name)
{
    for (size_t i = 0; i < source->count; i++)
        if (source->sections[i].type == type && (name == NULL || strcmp(source->sections[i].name, name) == 0))
            return &source->sections[i];
    return source_add(source, type, name);
}

static bool open_section(struct reading *reading, char *heading)
{
    struct problem *problem = reading->problem;
    char *name = heading;
    const char *kind = strsep(&name, ".");
    enum section_type type = SECTION_SERVER;

    while (type < SECTION_TYPES && strcmp(kind, section_tables[type].name) != 0)
        type++;
    if (type == SECTION_TYPES || (type == SECTION_SERVER) != (name == NULL)) {
        problem_say(problem, "unknown section [%.80s%s%.80s]", kind, name ? "." : "", name ? name : "");
        return problem_hint(problem,
                            "The sections are [server], [tenant.NAME], [supplier.NAME] and [command.NAME].");
    }
    if (name != NULL && !name_is_safe(name, ""))
        return problem_say(problem,
                           "%s name \"%.80s\" must be 1 to %d letters, digits, dots, dashes or underscores",
                           kind, name, NAME_MAX_SIZE);
    if (reading->source->count > MAX_SECTIONS)
        return problem_say(problem, "more than %d sections", MAX_SECTIONS);

    reading->section = find_section(reading->source, type, name);
    if (reading->section->origin != NULL)
        return problem_say(problem, "this section repeats the one at %s", reading->section->origin);
    reading->section->origin = place_of(reading);
    return true;
}

static bool read_heading(struct reading *reading, struct span line)
{
    if (line.at[line.size - 1] != ']')
        return problem_say(reading->problem, "a section's heading must end with \"]\"");

    char *heading = span_copy(span_trim((struct span){ line.at + 1, line.size - 2 }));
    bool opened = open_section(reading, heading);
    free(heading);
    return opened;
}

static bool check_line(struct span line, struct problem *problem)
{
    if (line.size >= MAX_LINE)
        return problem_say(problem, "the line is over 16 KiB");
    if (!utf8_is_text(line))
        return problem_say(problem, "the line is not UTF-8 text");
    for (size_t i = 0; i < line.size; i++)
        if (iscntrl((unsigned char)line.at[i]) && line.at[i] != '\t')
            return problem_say(problem, "the line holds a control character");
    return true;
}

/* Ends at LF, CRLF or CR. */
static struct span take_line(struct span *rest)
{
    struct span line = { rest->at, 0 };

    while (line.size < rest->size && line.at[line.size] != '\n' && line.at[line.size] != '\r')
        line.size++;
    *rest = span_after(*rest, line.size);
    if (rest->size > 0)
        *rest = span_after(*rest, rest->size > 1 && memcmp(rest->at, "\r\n", 2) == 0 ? 2 : 1);
    return line;
}

/* Quotes around a whole value are not part of it. */
static struct span without_quotes(struct span value)
{
    bool opens = value.size >= 2 && (value.at[0] == '"' || value.at[0] == '\'');

    if (opens && memchr(value.at + 1, value.at[0], value.size - 1) == value.at + value.size - 1)
        return (struct span){ value.at + 1, value.size - 2 };
    return value;
}

static bool check_assignment(const struct section *section, const char *name, struct problem *problem)
{
    if (section == NULL) {
        problem_say(problem, "setting \"%.80s\" stands before any section", name);
        return problem_hint(problem, "Put a heading such as [server] above it.");
    }

    const struct assignment *earlier = section_assignment(section, name);
    if (earlier != NULL)
        return problem_say(problem, "setting \"%.80s\" was already given at %s", name, earlier->origin);
    return section->count < MAX_ASSIGNMENTS ||
           problem_say(problem, "more than %d settings in a section", MAX_ASSIGNMENTS);
}

static bool read_assignment(struct reading *reading, struct span line)
{
    size_t name_size = 0;

    while (name_size < line.size && line.at[name_size] != '=' && line.at[name_size] != ':')
        name_size++;
    if (name_size == line.size) {
        problem_say(reading->problem, "expected \"name = value\", a [section] or a comment");
        return problem_hint(reading->problem, "A value cannot go on over several lines.");
    }

    char *name = span_copy(span_trim((struct span){ line.at, name_size }));
    struct span value = span_trim(span_after(line, name_size + 1));

    if (!check_assignment(reading->section, name, reading->problem)) {
        free(name);
        return false;
    }
    section_add(
        reading->section,
        (struct assignment){ .name = name,
                             .value = span_copy(strcmp(name, "argv") == 0 ? value : without_quotes(value)),
                             .origin = place_of(reading),
                             .folder = reading->source->file_folder });
    return true;
}

static bool read_line(struct reading *reading, struct span line)
{
    if (line.size == 0)
        return true;
    return check_line(line, reading->problem) &&
           (line.at[0] == '[' ? read_heading(reading, line) : read_assignment(reading, line));
}

/* Text that was copied from a web page has no-break spaces where spaces are meant. */
static struct span with_plain_spaces(char *text, size_t size)
{
    size_t kept = 0;

    for (size_t i = 0; i < size; i++) {
        if (i + 1 < size && memcmp(text + i, "\u00A0", 2) == 0)
            text[++i] = ' ';
        text[kept++] = text[i];
    }
    return (struct span){ text, kept };
}

static bool parse_file(struct source *source, struct span text, struct problem *problem)
{
    struct reading reading = { .source = source, .problem = problem };

    for (reading.line = 1; text.size > 0; reading.line++) {
        if (read_line(&reading, without_comment(utf8_without_bom(take_line(&text)))))
            continue;

        char *place = place_of(&reading);
        origin_blame(place, problem);
        free(place);
        return false;
    }
    return true;
}

bool source_read_file(struct source *source, const char *path, struct problem *problem)
{
    source->file = path_from(source->working_folder, path);
    source->file_folder =
        span_copy((struct span){ source->file, (size_t)(strrchr(source->file, '/') - source->file) });

    FILE *file = fopen(source->file, "re");
    struct buffer text = { 0 };
    char block[BUFSIZ];
    bool gathered = false;

    while (file != NULL && !feof(file) && !ferror(file) && text.size <= MAX_FILE)
        buffer_add(&text, block, fread(block, 1, sizeof block, file));
    if (file == NULL || ferror(file))
        problem_say(problem, "could not read settings file \"%s\": %s", source->file, strerror(errno));
    else if (text.size > MAX_FILE)
        problem_say(problem, "settings file \"%s\" is over 4 MiB", source->file);
    else
        gathered = parse_file(source, with_plain_spaces(text.bytes, text.size), problem);
    if (file != NULL)
        fclose(file);
    buffer_free(&text);
    return gathered;
}
