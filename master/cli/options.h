/* master/cli/options.h - the client's flags. One table feeds the parser and --help. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/problem.h"

enum flag {
    /* The fields of a draft. */
    FLAG_ID,
    FLAG_KIND,
    FLAG_TO,
    FLAG_ORDER_ID,
    FLAG_PARAM,
    FLAG_COMMAND,
    FLAG_PAYLOAD,
    FLAG_FOR,
    FLAG_DELAY,
    FLAG_RUN_AT,
    FLAG_PRIORITY,
    FLAG_NOTIFY,
    FLAG_TRACEPARENT,
    FLAG_LABEL,

    /* Filters. */
    FLAG_IF_STATE,
    FLAG_IF_KIND,
    FLAG_IF_TO,
    FLAG_IF_ORDER_ID,
    FLAG_IF_REASON,
    FLAG_IF_SINCE,
    FLAG_IF_NEEDS_PERSON,
    FLAG_IF_LABEL,

    FLAG_FILE,
    FLAG_LIMIT,
    FLAG_ALL,
    FLAG_REFERENCE,
    FLAG_NOTE,
    FLAG_FORCE,
    FLAG_ATTEMPT,
    FLAG_OF_SUPPLIER,
    FLAG_OF_COMMAND,
    FLAG_DRY_RUN,
    FLAG_WAIT,
    FLAG_TIMEOUT,
    FLAG_CONCURRENCY,
    FLAG_LEASE,
    FLAG_RUN_TIMEOUT,
    FLAG_TWICE,
    FLAG_CONFIG,

    /* Every command that calls a daemon has these. */
    FLAG_JSON,
    FLAG_URL,
    FLAG_CA_FILE,
    FLAG_TENANT,
    FLAG_RETRY_FOR,
    FLAG_HELP,
    FLAG_COUNT
};

struct flag_range {
    enum flag first, end;
};

/* A list of flags, such as FLAGS(DRAFT_FLAGS, FLAG(WAIT)). */
#define FLAGS(...) ((const struct flag_range[]){ __VA_ARGS__, { 0 } })
#define FLAGS_BETWEEN(first, last)                                                                           \
    {                                                                                                        \
        FLAG_##first, FLAG_##last + 1                                                                        \
    }
#define FLAG(name) FLAGS_BETWEEN(name, name)
#define DRAFT_FLAGS FLAGS_BETWEEN(ID, LABEL)
#define FILTER_FLAGS FLAGS_BETWEEN(IF_STATE, IF_LABEL)
#define COMMON_FLAGS FLAGS_BETWEEN(JSON, HELP)

struct flag_set {
    bool has[FLAG_COUNT];
};

/* The list may be NULL. */
void flag_set_add(struct flag_set *set, const struct flag_range *list);

enum { OPTIONS_MAX_PAIRS = 32 };

/* What a flag that may be repeated has gathered. */
struct pairs {
    struct pair {
        struct span key, value;
    } items[OPTIONS_MAX_PAIRS];
    size_t count;
};

/* Borrows argv and the environment. */
struct cli_options {
    const char *command;
    struct flag_set given;
    const char *value[FLAG_COUNT]; /* NULL if not given; "true" for a switch */
    struct pairs labels, params;
    char **words; /* the arguments that are not flags */
    size_t word_count;

    int64_t limit, attempt;  /* 0 if not given */
    usec timeout, retry_for; /* the first may be FOREVER */
    int64_t concurrency;
    usec lease;
};

/* The options start out zeroed but for `command`. Takes the flags in `allowed`, and reorders the words. */
bool options_parse(struct cli_options *options, struct flag_set allowed, int count, char **words,
                   struct problem *problem);

/* Whether the command line has one of these. */
bool options_have(const struct cli_options *options, const struct flag_range *list);

void options_print(FILE *out, struct flag_set set);

/* What the API calls the field or filter. */
const char *options_field(enum flag flag);

/* As it is typed, with its dashes. */
const char *options_name(enum flag flag);
