#include "settings/value.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/times.h"

enum { MAX_LIST = 1000, MAX_PORT = 65535, MAX_RATE = 1000000 };

static bool parse_count(struct span text, int64_t min, int64_t max, int64_t *count)
{
    *count = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit((unsigned char)text.at[i]) || *count > max)
            return false;
        *count = *count * 10 + (text.at[i] - '0');
    }
    return text.size > 0 && *count >= min && *count <= max;
}

static bool read_count(const struct setting *setting, const char *text, int64_t *count,
                       struct problem *problem)
{
    return parse_count(span_of(text), setting->min, setting->max, count) ||
           problem_say(problem, "\"%.80s\" is not a whole number from %lld to %lld", text,
                       (long long)setting->min, (long long)setting->max);
}

static bool read_duration(const struct setting *setting, const char *text, usec *duration,
                          struct problem *problem)
{
    struct buffer bound = { 0 };

    if (strcasecmp(text, "forever") == 0)
        *duration = FOREVER;
    else if (!duration_parse(span_of(text), duration))
        return problem_say(problem, "\"%.80s\" is not a duration such as 250ms, 10s, 5m, 2h or 7d", text);
    if (*duration >= setting->min && *duration <= setting->max)
        return true;

    bool low = *duration < setting->min;
    duration_write(&bound, low ? setting->min : setting->max);
    problem_say(problem, "\"%s\" is %s than %s", text, low ? "less" : "more", bound.bytes);
    buffer_free(&bound);
    return false;
}

/* "50/s", "100/m" or "10/5s". */
static bool read_rate(const char *text, usec *spacing, struct problem *problem)
{
    const char *slash = strchrnul(text, '/');
    const char *unit = *slash ? slash + 1 + strspn(slash + 1, " ") : "";
    char *length =
        string_format("%s%s", isalpha((unsigned char)*unit) ? "1" : "", strcmp(unit, "min") ? unit : "m");
    int64_t calls = 0;
    usec period = 0;
    bool valid = parse_count(span_trim((struct span){ text, (size_t)(slash - text) }), 1, MAX_RATE, &calls) &&
                 duration_parse(span_of(length), &period) && period > 0 && period <= DAY;

    free(length);
    if (!valid)
        return problem_say(problem, "\"%.80s\" is not a rate such as 50/s, 100/m or 10/5s", text);
    *spacing = (period + calls - 1) / calls;
    return true;
}

static bool read_switch(const char *text, bool *on, struct problem *problem)
{
    static const char *const words[] = { "no", "yes", "false", "true", "off", "on", "0", "1" };

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *on = i % 2 == 1;
            return true;
        }
    }
    return problem_say(problem, "\"%.80s\" is neither yes nor no", text);
}

static bool read_choice(const char *const *choices, const char *text, unsigned *choice,
                        struct problem *problem)
{
    struct buffer all = { 0 };

    for (*choice = 0; choices[*choice] != NULL; ++*choice)
        if (strcasecmp(text, choices[*choice]) == 0)
            return true;
    for (size_t i = 0; choices[i] != NULL; i++)
        buffer_printf(&all, " %s %s", i == 0 ? "neither" : "nor", choices[i]);
    problem_say(problem, "\"%.80s\" is%s", text, all.bytes);
    buffer_free(&all);
    return false;
}

/* A port alone is on loopback, and ":PORT" is on every IPv4 address. */
static bool read_address(const char *text, char **address, struct problem *problem)
{
    const char *colon = strrchr(text, ':');
    int64_t port = 0;

    *address = string_format("%s%s", colon == NULL ? "127.0.0.1:" : colon == text ? "0.0.0.0" : "", text);
    colon = strrchr(*address, ':');

    bool bracketed = **address == '[' && colon[-1] == ']';
    char *host =
        span_copy((struct span){ *address + bracketed, (size_t)(colon - *address) - (bracketed ? 2 : 0) });
    bool valid =
        name_is_safe(host, bracketed ? ":%" : "") && parse_count(span_of(colon + 1), 0, MAX_PORT, &port);

    free(host);
    return valid ||
           problem_say(problem, "\"%.80s\" is not an address such as 127.0.0.1:8080 or [::1]:8080", text);
}

struct secret *value_open_secret(const char *reference, const char *folder, struct problem *problem)
{
    if (string_after(reference, "file:") == NULL)
        return secret_open(reference, problem);

    char *path = path_from(folder, reference + strlen("file:"));
    char *absolute = string_format("file:%s", path);
    struct secret *secret = secret_open(absolute, problem);

    free(path);
    free(absolute);
    return secret;
}

/* No problem quotes the text. */
static bool read_hideable(const struct assignment *assignment, char **text, struct problem *problem)
{
    if (!secret_is_reference(assignment->value) || string_after(assignment->value, "file://") != NULL) {
        *text = string_copy(assignment->value);
        return true;
    }

    struct secret *secret = value_open_secret(assignment->value, assignment->folder, problem);
    *text = secret ? string_copy(secret_value(secret)) : NULL;
    secret_free(secret);
    return *text != NULL;
}

static bool read_database(const struct assignment *assignment, char **url, struct problem *problem)
{
    if (!read_hideable(assignment, url, problem))
        return false;

    PQconninfoOption *options = PQconninfoParse(*url, NULL);
    bool has_password = false;
    if (options == NULL)
        return problem_say(problem, "not a PostgreSQL URL such as postgresql://user@host/database");
    for (const PQconninfoOption *option = options; option->keyword != NULL; option++)
        has_password |= option->val != NULL && *option->val != '\0' && *option->dispchar == '*';
    PQconninfoFree(options);

    if (!has_password || assignment->hidden || secret_is_reference(assignment->value))
        return true;
    problem_say(problem, "a password cannot be written in clear");
    return problem_hint(problem, "Set TASK_DB_URL, write env:NAME or file:PATH, or use a password file.");
}

/* Splits as a shell does, with '...', "..." and backslashes, but expands nothing. */
static bool read_argv(const struct assignment *assignment, struct words *argv, struct problem *problem)
{
    struct buffer word = { 0 };
    const char *at = assignment->value;
    char quote = '\0';

    while (*(at += strspn(at, " \t")) != '\0') {
        for (; *at != '\0' && (quote || !isblank((unsigned char)*at)); at++) {
            if (*at == quote)
                quote = '\0';
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else if (*at == '\\' && at[1] != '\0' && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                buffer_add_char(&word, *++at);
            else
                buffer_add_char(&word, *at);
        }
        words_add(argv, buffer_span(&word));
        buffer_truncate(&word, 0);
    }
    buffer_free(&word);

    if (quote)
        return problem_say(problem, "a %c is never closed", quote);
    if (argv->count == 0 || *argv->items[0] == '\0')
        return problem_say(problem, "the program's name is empty");
    if (strchr(argv->items[0], '/') != NULL) {
        char *program = path_from(assignment->folder, argv->items[0]);
        free(argv->items[0]);
        argv->items[0] = program;
    }
    if (argv->count == 1 && strchr(assignment->value, ' ') != NULL && access(argv->items[0], F_OK) != 0) {
        problem_say(problem, "there is no program \"%.200s\"", argv->items[0]);
        return problem_hint(problem, "Quote single words, not the whole command line.");
    }
    return true;
}

static int64_t *add_number(struct numbers *numbers)
{
    numbers_add(numbers, 0);
    return &numbers->items[numbers->count - 1];
}

static bool add_secret(struct secrets *secrets, struct secret *secret)
{
    if (secret != NULL)
        secrets_add(secrets, secret);
    return secret != NULL;
}

static bool add_network(struct networks *networks, const char *text, struct problem *problem)
{
    networks->items = memory_resize(networks->items, networks->count + 1, sizeof *networks->items);
    return network_parse(text, &networks->items[networks->count++]) ||
           problem_say(problem, "\"%.80s\" is not a range such as 10.0.0.0/8 or fd00::/8", text);
}

static bool read_item(const struct setting *setting, const char *item, const char *folder, void *list,
                      struct problem *problem)
{
    if (setting->type == SETTING_STATUSES)
        return read_count(setting, item, add_number(list), problem);
    if (setting->type == SETTING_SCHEDULE)
        return read_duration(setting, item, add_number(list), problem);
    if (setting->type == SETTING_NETWORKS)
        return add_network(list, item, problem);
    if (setting->type == SETTING_SECRETS)
        return add_secret(list, value_open_secret(item, folder, problem));
    words_add(list, span_of(item));
    return setting->type == SETTING_WORDS || name_is_safe(item, "*") ||
           problem_say(problem, "\"%.80s\" is neither a name nor a pattern such as customer-*", item);
}

/* Commas part the items. So do spaces, where no item can hold one. */
static bool read_list(const struct setting *setting, const struct assignment *assignment, void *list,
                      struct problem *problem)
{
    const char *separators = setting->type == SETTING_PATTERNS || setting->type == SETTING_STATUSES ||
                                     setting->type == SETTING_NETWORKS
                                 ? ", \t"
                                 : ",";
    size_t count = 0;
    bool valid = true;

    for (const char *at = assignment->value; valid && *(at += strspn(at, ", \t")) != '\0';) {
        size_t size = strcspn(at, separators);
        char *item = span_copy(span_trim((struct span){ at, size }));

        valid = ++count <= MAX_LIST ? read_item(setting, item, assignment->folder, list, problem)
                                    : problem_say(problem, "more than %d items", MAX_LIST);
        free(item);
        at += size;
    }
    return valid;
}

static bool read_path(const struct setting *setting, const struct assignment *assignment, char **path,
                      struct problem *problem)
{
    *path = path_from(assignment->folder, assignment->value);
    return setting->type == SETTING_PATH || faccessat(AT_FDCWD, *path, R_OK, AT_EACCESS) == 0 ||
           problem_say(problem, "could not read \"%s\": %s", *path, strerror(errno));
}

static bool read_text(const struct setting *setting, const char *text, char **copy, struct problem *problem)
{
    *copy = string_copy(text);
    return setting->type == SETTING_TEXT || json_pointer_is_valid(text) ||
           problem_say(problem, "\"%.80s\" is not a JSON Pointer such as /order/id", text);
}

bool value_read(const struct setting *setting, const struct assignment *assignment, void *owner,
                struct problem *problem)
{
    void *field = (char *)owner + setting->offset;
    bool has_no_empty_value = setting->type <= SETTING_CHOICE && setting->preset != NULL;

    if (*assignment->value == '\0')
        return !(setting->required || has_no_empty_value) || problem_say(problem, "a value is required");

    switch (setting->type) {
    case SETTING_COUNT:
        return read_count(setting, assignment->value, field, problem);
    case SETTING_DURATION:
        return read_duration(setting, assignment->value, field, problem);
    case SETTING_RATE:
        return read_rate(assignment->value, field, problem);
    case SETTING_SWITCH:
        return read_switch(assignment->value, field, problem);
    case SETTING_CHOICE:
        return read_choice(setting->choices, assignment->value, field, problem);
    case SETTING_TEXT:
    case SETTING_POINTER:
        return read_text(setting, assignment->value, field, problem);
    case SETTING_PATH:
    case SETTING_FILE:
        return read_path(setting, assignment, field, problem);
    case SETTING_ADDRESS:
        return read_address(assignment->value, field, problem);
    case SETTING_DATABASE:
        return read_database(assignment, field, problem);
    case SETTING_HIDEABLE:
        return read_hideable(assignment, field, problem);
    case SETTING_ARGV:
        return read_argv(assignment, field, problem);
    case SETTING_SECRET:
        return (*(struct secret **)field =
                    value_open_secret(assignment->value, assignment->folder, problem)) != NULL;
    case SETTING_WORDS:
    case SETTING_PATTERNS:
    case SETTING_STATUSES:
    case SETTING_SCHEDULE:
    case SETTING_NETWORKS:
    case SETTING_SECRETS:
        return read_list(setting, assignment, field, problem);
    }
    abort();
}

void value_free(const struct setting *setting, void *owner)
{
    void *field = (char *)owner + setting->offset;

    if (setting->type == SETTING_SECRETS)
        secrets_free(field);
    else if (setting->type == SETTING_NETWORKS)
        free(((struct networks *)field)->items);
    else if (setting->type == SETTING_SECRET)
        secret_free(*(struct secret **)field);
    else if (setting->type >= SETTING_STATUSES)
        free(((struct numbers *)field)->items);
    else if (setting->type >= SETTING_WORDS)
        words_free(field);
    else if (setting->type >= SETTING_TEXT)
        free(*(char **)field);
}
