/* settings/source.h - the settings as text, gathered from the file, the variables and the flags.
 * Everything remembers where it was written, so that a problem can point there. */
#pragma once

#include "settings/table.h"

enum { NAME_MAX_SIZE = 64 };

struct assignment {
    char *name, *value;
    char *origin;       /* such as "/etc/taskwell.ini:12", "variable TASK_LEASE" or "flag --lease" */
    const char *folder; /* where a relative path starts */
    bool hidden;        /* from a variable, which other users cannot read */
};

struct section {
    enum section_type type;
    char *name;                     /* NULL for [server] */
    char *origin;                   /* NULL for a [server] that the file does not have */
    struct assignment *assignments; /* a later one beats an earlier one */
    size_t count;
};

struct source {
    char *file, *file_folder, *working_folder;
    struct section *sections; /* [server] is the first */
    size_t count;
};

/* The source is to be freed whether this succeeds or not. */
bool source_gather(struct source *source, int flag_count, char *const flags[], struct problem *problem);
void source_free(struct source *source);

/* Refuses a TASK_* variable that looks like a misspelt setting. Others are not ours to judge. */
bool source_check_variables(const struct source *source, struct problem *problem);

bool source_read_file(struct source *source, const char *path, struct problem *problem);
struct section *source_add(struct source *source, enum section_type type, const char *name);

/* Takes over the assignment's strings. */
void section_add(struct section *section, struct assignment assignment);
const struct assignment *section_assignment(const struct section *section, const char *name);

/* Both put an origin before the problem's detail and return false. A section's own stands in for that of an
 * assignment which it lacks. */
bool origin_blame(const char *origin, struct problem *problem);
bool section_blame(const struct section *section, const char *name, struct problem *problem);

/* The same for a detail that speaks only of a value: it also names the setting. */
bool section_blame_value(const struct section *section, const char *name, struct problem *problem);

/* Letters, digits, `.`, `-` and `_`, and whatever is in `also`. */
bool name_is_safe(const char *name, const char *also);

/* To free. A leading `~/` is the home folder. */
char *path_from(const char *folder, const char *path);
