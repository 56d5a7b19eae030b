/* master/cli/options.h - reads a client command's flags, and lists them for --help. */
#pragma once

#include <stdio.h>

#include "base/clock.h"
#include "base/problem.h"
#include "master/cli/flag_table.h"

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

enum { OPTIONS_MAX_PAIRS = 300 };

struct pair {
    enum flag flag;
    struct span key, value; /* the value is NUL-terminated */
};

/* Borrows argv and the environment. */
struct cli_options {
    const char *command;
    struct flag_set given;
    const char *value[FLAG_COUNT]; /* NULL if not given; "true" for a switch */
    struct pair pairs[OPTIONS_MAX_PAIRS];
    size_t pair_count;
    char **words; /* the arguments that are not flags */
    size_t word_count;

    usec began_at;           /* by the wall clock */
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

/* The value of a flag of FORM_WHEN that was given. */
usec options_moment(const struct cli_options *options, enum flag flag);

bool options_are_for_all_tenants(const struct cli_options *options);
