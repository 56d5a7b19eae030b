#include "task/bulk.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_body.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)

bool bulk_action_named(const char *name, struct bulk_action *action)
{
    action->verb = strcmp(name, "cancel") == 0  ? BULK_CANCEL
                   : strcmp(name, "retry") == 0 ? BULK_RETRY
                                                : BULK_RESOLVE;
    for (action->resolve = RESOLVE_CONFIRM; action->resolve <= RESOLVE_RESEND; action->resolve++)
        if (action->verb != BULK_RESOLVE || strcmp(name, resolve_action_name(action->resolve)) == 0)
            return true;
    return false;
}

int64_t bulk_id_parse(const char *text)
{
    size_t digits = text ? strspn(text, "0123456789") : 0;

    return digits > 0 && digits <= 18 && text[digits] == '\0' ? strtoll(text, NULL, 10) : 0;
}

static bool read_ids(struct bulk_plan *plan, const struct json *ids, struct problem *problem)
{
    bool valid = ids->type == JSON_ARRAY && ids->extent <= BULK_MAX_IDS + 1;

    plan->named = true;
    for (const struct json *element = json_first(ids); valid && element; element = json_next(ids, element)) {
        char *id = json_text(element);

        if ((valid = id != NULL))
            words_add(&plan->ids, span_of(id));
        free(id);
    }
    return valid || INVALID(problem, "field \"ids\" must be a list of up to %d ids", BULK_MAX_IDS);
}

static bool read_plan(struct bulk_plan *plan, const struct json *root, struct problem *problem)
{
    const struct json *force = json_given(root, "force"), *limit = json_given(root, "limit"),
                      *ids = json_given(root, "ids");
    const struct json *unsafe_in = json_given(root, "unsafe_in");
    char *earlier = json_text(unsafe_in);
    struct bulk_action action;

    plan->unsafe_in = bulk_id_parse(earlier);
    free(earlier);
    plan->action = json_text(json_member(root, "action"));
    plan->force = force != NULL && force->type == JSON_TRUE;
    if (plan->action == NULL || !bulk_action_named(plan->action, &action))
        return INVALID(problem,
                       "field \"action\" must be cancel, retry, query, confirm, resend, abandon or reject");
    if (force != NULL && force->type != JSON_TRUE && force->type != JSON_FALSE)
        return INVALID(problem, "field \"force\" must be true or false");
    if (limit != NULL && (!json_integer(limit, &plan->limit) || plan->limit < 1))
        return INVALID(problem, "field \"limit\" must be a whole number, 1 or more");
    if (unsafe_in != NULL && (plan->unsafe_in == 0 || ids != NULL))
        return INVALID(problem, "field \"unsafe_in\" must be the id of a bulk action, and excludes \"ids\"");
    return ids == NULL || read_ids(plan, ids, problem);
}

bool bulk_plan_parse(struct bulk_plan *plan, struct span body, struct problem *problem)
{
    static const char *const names[] = { "action", "force", "limit", "ids", "unsafe_in", NULL };
    struct json *root = json_body_parse(body, BULK_MAX_SIZE, names, problem);

    *plan = (struct bulk_plan){ 0 };
    bool valid = root != NULL && read_plan(plan, root, problem);
    free(root);
    return valid;
}

void bulk_plan_free(struct bulk_plan *plan)
{
    free(plan->action);
    words_free(&plan->ids);
}

bool bulk_note_parse(char **note, struct span body, struct problem *problem)
{
    static const char *const names[] = { "note", NULL };
    struct json *root = json_body_parse(body, BULK_MAX_SIZE, names, problem);

    *note = json_text(json_given(root, "note"));
    bool valid = root != NULL &&
                 (json_given(root, "note") == NULL || (*note && strlen(*note) <= BULK_MAX_NOTE) ||
                  INVALID(problem, "field \"note\" must be a string of up to %d bytes, without \\u0000",
                          BULK_MAX_NOTE));
    free(root);
    return valid;
}
