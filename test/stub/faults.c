#include "test/stub/faults.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const struct fault modes[] = {
    { "slow", .manner = HOLD_REPLY },
    { "reject", .refuses = true, .status = 422 },
    { "unavailable", .refuses = true, .status = 503 },
    { "throttle", .refuses = true, .status = 429, .retry_after = 1 },
    { "accept_async", .status = 202 },
    { "drop_before_commit", .refuses = true, .manner = DROP_REPLY },
    { "drop_after_commit", .manner = DROP_REPLY },
    { "error_after_commit", .status = 500 },
    { "timeout_after_commit", .status = 408 },
    { "no_json", .body = "OK" },
    { "truncate", .manner = TRUNCATE_REPLY },
    { "wrong_order", .status = 200, .wrong_order = true },
    { "query_down", .on_lookups = true, .status = 503 },
    { "query_no_route", .on_lookups = true, .status = 404, .body = "{\"message\": \"no route\"}" },
    { "query_no_page", .on_lookups = true, .status = 404, .body = "404 page not found" },
    { "query_busy", .on_lookups = true, .refuses = true, .status = 200, .body = "{\"errors\": [\"busy\"]}" },
};

bool fault_named(const struct json *name, struct fault *fault)
{
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (json_is_text(name, modes[i].mode)) {
            *fault = modes[i];
            return true;
        }
    return false;
}

static bool find_mode(const struct json *name, struct fault *fault, struct problem *problem)
{
    struct buffer names = { 0 };

    if (fault_named(name, fault))
        return true;
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", modes[i].mode);
    problem_say(problem, "\"mode\" must be one of %s", names.bytes);
    buffer_free(&names);
    return false;
}

static bool read_count(const struct json *order, const char *name, int64_t *count, struct problem *problem)
{
    const struct json *value = json_member(order, name);

    return value == NULL || (json_integer(value, count) && *count >= 0) ||
           problem_say(problem, "\"%s\" must be a whole number, 0 or more", name);
}

static bool read_status(const struct json *order, int *status, struct problem *problem)
{
    const struct json *value = json_member(order, "status");
    int64_t number;

    if (value == NULL)
        return true;
    if (!json_integer(value, &number) || number < 200 || number > 599)
        return problem_say(problem, "\"status\" must be a whole number from 200 to 599");
    *status = (int)number;
    return true;
}

static bool read_body(struct faults *faults, const struct json *order, const char **body,
                      struct problem *problem)
{
    const struct json *value = json_member(order, "body");
    char *text = json_text(value);

    if (text == NULL)
        return value == NULL || problem_say(problem, "\"body\" must be a string");
    faults->bodies = memory_resize(faults->bodies, faults->body_count + 1, sizeof text);
    *body = faults->bodies[faults->body_count++] = text;
    return true;
}

static void drop_spent(struct faults *faults)
{
    size_t left = 0;

    for (size_t i = 0; i < faults->count; i++)
        if (faults->armed[i].count > 0)
            faults->armed[left++] = faults->armed[i];
    faults->count = left;
}

bool faults_arm(struct faults *faults, const struct json *order, struct problem *problem)
{
    struct armed armed = { .count = 1 };

    if (!find_mode(json_member(order, "mode"), &armed.fault, problem) ||
        !read_count(order, "count", &armed.count, problem) ||
        !read_count(order, "retry_after", &armed.fault.retry_after, problem) ||
        !read_status(order, &armed.fault.status, problem) ||
        !read_body(faults, order, &armed.fault.body, problem))
        return false;
    for (size_t i = 0; i < faults->count && armed.count == 0; i++)
        if (strcmp(faults->armed[i].fault.mode, armed.fault.mode) == 0)
            faults->armed[i].count = 0;
    faults->armed = memory_resize(faults->armed, faults->count + 1, sizeof armed);
    faults->armed[faults->count++] = armed;
    drop_spent(faults);
    return true;
}

struct fault faults_take(struct faults *faults, bool is_lookup)
{
    for (size_t i = 0; i < faults->count; i++) {
        struct fault fault = faults->armed[i].fault;

        if (fault.on_lookups == is_lookup) {
            faults->armed[i].count--;
            drop_spent(faults);
            return fault;
        }
    }
    return (struct fault){ 0 };
}

void faults_free(struct faults *faults)
{
    for (size_t i = 0; i < faults->body_count; i++)
        free(faults->bodies[i]);
    free(faults->bodies);
    free(faults->armed);
    *faults = (struct faults){ 0 };
}
