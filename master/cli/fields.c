#include "master/cli/fields.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/secret.h"
#include "base/times.h"

/* As it stands, once it is known to be one whole JSON value. */
static bool add_json(struct buffer *out, const char *text, struct problem *problem)
{
    struct json *value = json_parse(span_of(text), 0, problem);

    if (value == NULL)
        return false;
    buffer_add_span(out, value->raw);
    free(value);
    return true;
}

static void add_list(struct buffer *out, const char *text)
{
    buffer_add_char(out, '[');
    for (struct span rest = span_of(strcmp(text, "none") == 0 ? NULL : text); rest.at != NULL;) {
        json_add_string(out, span_trim(span_cut(&rest, ',')));
        buffer_add_string(out, rest.at ? "," : "");
    }
    buffer_add_char(out, ']');
}

static bool add_secret(struct buffer *out, const char *reference, struct problem *problem)
{
    if (!secret_is_reference(reference))
        return problem_say(problem, "give env:NAME or file:PATH, since other users can read a command line");

    struct secret *secret = secret_open(reference, problem);
    if (secret == NULL)
        return false;
    json_add_string(out, span_of(secret_value(secret)));
    secret_free(secret);
    return true;
}

static bool add_pairs(struct buffer *out, const struct cli_options *options, enum flag flag,
                      struct problem *problem)
{
    char before = '{';

    for (const struct pair *pair = options->pairs; pair < options->pairs + options->pair_count; pair++) {
        if (pair->flag != flag)
            continue;

        bool is_header = flag_table[flag].form == FORM_HEADERS;
        const char *value = pair->value.at + (is_header ? strspn(pair->value.at, " ") : 0);
        buffer_add_char(out, before);
        before = ',';
        json_add_string(out, pair->key);
        buffer_add_char(out, ':');
        if (!is_header || !secret_is_reference(value))
            json_add_string(out, span_of(value));
        else if (!add_secret(out, value, problem))
            return false;
    }
    buffer_add_char(out, '}');
    return true;
}

static bool add_value(struct buffer *out, const struct cli_options *options, enum flag flag,
                      struct problem *problem)
{
    const char *text = options->value[flag];

    switch (flag_table[flag].form) {
    case FORM_TEXT:
        json_add_string(out, span_of(text));
        return true;
    case FORM_JSON:
        return add_json(out, text, problem);
    case FORM_WHEN:
        buffer_add_char(out, '"');
        moment_write(out, options_moment(options, flag));
        buffer_add_char(out, '"');
        return true;
    case FORM_LIST:
        add_list(out, text);
        return true;
    case FORM_SECRET:
        return add_secret(out, text, problem);
    case FORM_PAIRS:
    case FORM_HEADERS:
    case FORM_CONDITIONS:
        return add_pairs(out, options, flag, problem);
    }
    abort();
}

bool fields_put(struct buffer *out, const struct cli_options *options, const struct flag_range *list,
                struct problem *problem)
{
    struct flag_set set = { 0 };

    flag_set_add(&set, list);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        if (!set.has[flag] || options->value[flag] == NULL)
            continue;
        json_add_name(out, flag_table[flag].field);
        if (!add_value(out, options, flag, problem))
            return problem_set(problem, 400, problem->code, "%s: %s", flag_table[flag].name, problem->detail);
    }
    return true;
}

char *fields_new_id(void)
{
    unsigned char dice[10];
    struct buffer id = { 0 };

    arc4random_buf(dice, sizeof dice);
    buffer_add_hex(&id, dice, sizeof dice);
    return buffer_take(&id);
}
