#include "api/resolution.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/utf8.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)

static bool read_action(const struct json *value, enum resolve_action *action, struct problem *problem)
{
    for (*action = RESOLVE_CONFIRM; *action <= RESOLVE_RESEND; (*action)++)
        if (json_is_text(value, resolve_action_name(*action)))
            return true;
    return INVALID(problem,
                   "field \"action\" must be \"confirm\", \"abandon\", \"reject\", \"query\" or \"resend\"");
}

static bool read_text(const struct json *root, const char *name, const char **text, struct problem *problem)
{
    const struct json *value = json_given(root, name);

    if (value == NULL)
        return true;
    char *given = json_text(value);
    bool fits = given != NULL && strlen(given) <= RESOLUTION_MAX_TEXT;
    if (fits && !utf8_is_blank(span_of(given)))
        *text = given;
    else
        free(given);
    return fits || INVALID(problem, "field \"%s\" must be a string of up to %d bytes, without \\u0000", name,
                           RESOLUTION_MAX_TEXT);
}

static bool read_attempt(const struct json *value, struct resolution *resolution, struct problem *problem)
{
    resolution->has_attempt = value != NULL;
    return !resolution->has_attempt ||
           (json_integer(value, &resolution->attempt) && resolution->attempt >= 0) ||
           INVALID(problem, "field \"attempt\" must be a whole number, 0 or more");
}

static bool read_resolution(struct resolution *resolution, const struct json *root, struct problem *problem)
{
    static const char *const fields[] = { "action", "force", "attempt", "reference", "note", NULL };
    const struct json *force = json_given(root, "force");

    if (root->type != JSON_OBJECT)
        return INVALID(problem, "the body must be an object such as {\"action\": \"query\"}");
    if (!json_check_members(root, fields, "invalid_request", problem))
        return false;
    if (force != NULL && force->type != JSON_TRUE && force->type != JSON_FALSE)
        return INVALID(problem, "field \"force\" must be true or false");
    resolution->force = force != NULL && force->type == JSON_TRUE;
    return read_action(json_member(root, "action"), &resolution->action, problem) &&
           read_attempt(json_given(root, "attempt"), resolution, problem) &&
           read_text(root, "reference", &resolution->reference, problem) &&
           read_text(root, "note", &resolution->note, problem);
}

bool resolution_parse(struct resolution *resolution, struct span body, struct problem *problem)
{
    *resolution = (struct resolution){ 0 };
    if (body.size > RESOLUTION_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the body has %zu bytes, and the limit is %d KiB",
                           body.size, RESOLUTION_MAX_SIZE >> 10);

    struct json *root = json_parse(utf8_without_bom(body), 1, problem);
    bool valid = root != NULL && read_resolution(resolution, root, problem);
    free(root);
    return valid;
}

void resolution_free(struct resolution *resolution)
{
    free((char *)resolution->reference);
    free((char *)resolution->note);
}

bool resolution_is_forced(struct span body)
{
    struct problem ignored;
    struct json *root =
        body.size <= RESOLUTION_MAX_SIZE ? json_parse(utf8_without_bom(body), 1, &ignored) : NULL;
    const struct json *force = json_member(root, "force");
    bool is_forced = force != NULL && force->type == JSON_TRUE;

    free(root);
    return is_forced;
}
