/* settings/table.h - a row for every setting. The file, the variables, the flags and --help all walk it.
 */
#pragma once

#include "settings/settings.h"

/* Grouped by what is stored at the setting's offset. value_free() relies on this order. */
enum setting_type {
    SETTING_COUNT,    /* int64_t */
    SETTING_DURATION, /* usec; `forever` is allowed where max is FOREVER */
    SETTING_RATE,     /* usec */
    SETTING_SWITCH,   /* bool */
    SETTING_CHOICE,   /* an enum, in the order of `choices` */
    SETTING_TEXT,     /* char *, like the six that follow */
    SETTING_PATH,
    SETTING_FILE, /* a path that must be readable */
    SETTING_ADDRESS,
    SETTING_DATABASE,
    SETTING_HIDEABLE, /* text that may be kept out of the settings like a secret, but is read only once */
    SETTING_POINTER,
    SETTING_WORDS, /* struct words, like the two that follow */
    SETTING_PATTERNS,
    SETTING_ARGV,
    SETTING_STATUSES, /* struct numbers, like the next */
    SETTING_SCHEDULE,
    SETTING_NETWORKS, /* struct networks */
    SETTING_SECRET,   /* struct secret * */
    SETTING_SECRETS,  /* struct secrets */
};

struct setting {
    const char *name;
    size_t offset;
    enum setting_type type;
    const char *preset;         /* NULL if there is none, or if it follows from other settings */
    const char *webhook_preset; /* takes the place of `preset` under that contract */
    int64_t min, max;
    const char *const *choices; /* ends with NULL */
    bool required;              /* it cannot be left empty */
    bool order_only;            /* the webhook contract has no use for it */
    bool locates;               /* settings_load_server() reads it */
    const char *help;
};

enum section_type { SECTION_SERVER, SECTION_TENANT, SECTION_SUPPLIER, SECTION_COMMAND, SECTION_TYPES };

struct section_table {
    const char *name;
    const struct setting *rows;
    size_t count;
};

extern const struct section_table section_tables[SECTION_TYPES];

/* A supplier's `header.NAME` lines have no row. */
#define HEADER_PREFIX "header."

const struct setting *setting_named(enum section_type section, const char *name);

/* The setting whose name is the fewest edits away, and how many those are. */
const struct setting *setting_nearest(enum section_type section, const char *name, size_t *edits);

/* Such as "--max-active" and "TASK_MAX_ACTIVE", to free. */
char *setting_flag(const struct setting *setting);
char *setting_variable(const struct setting *setting);
