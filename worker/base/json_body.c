#include "base/json_body.h"

#include <stdlib.h>

#include "base/utf8.h"

static bool check_object(const struct json *root, const char *const names[], struct problem *problem)
{
    return root->type == JSON_OBJECT
               ? json_check_members(root, names, "invalid_request", problem)
               : problem_set(problem, 400, "invalid_request", "the body must be a JSON object");
}

struct json *json_body_parse(struct span body, size_t largest, const char *const names[],
                             struct problem *problem)
{
    if (body.size > largest) {
        problem_set(problem, 413, "too_large", "the body has %zu bytes, and the limit is %zu KiB", body.size,
                    largest >> 10);
        return NULL;
    }
    body = utf8_without_bom(body);

    struct json *root = json_parse(span_trim(body).size > 0 ? body : span_of("{}"), 2, problem);
    if (root != NULL && check_object(root, names, problem))
        return root;
    free(root);
    return NULL;
}
