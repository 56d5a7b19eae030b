#include "api/job_bodies.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_mend.h"
#include "base/memory.h"
#include "base/utf8.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)

enum { TAKE_MAX_SIZE = 16 << 10 };

/* Far more than a progress may have, so that one that is too deep gets an error of its own. */
enum { REPORTS_EXTRA_DEPTH = 2000 };

/* ---- a take */

static bool read_most(const struct json *value, bool has_id, unsigned *most, struct problem *problem)
{
    int64_t number = 1;

    if (value != NULL &&
        (!json_integer(value, &number) || number < (has_id ? 0 : 1) || number > TAKE_MAX_JOBS))
        return INVALID(problem, "field \"max\" must be a whole number from 1 to %d, or 0 with an \"id\"",
                       TAKE_MAX_JOBS);
    *most = (unsigned)number;
    return true;
}

static bool read_lease(const struct json *value, usec *lease, struct problem *problem)
{
    return value == NULL || (json_duration(value, lease) && *lease >= SECOND && *lease <= HOUR) ||
           INVALID(problem, "field \"lease\" must be a duration from \"1s\" to \"1h\"");
}

static bool read_name(const struct json *object, const char *field, char **name, struct problem *problem)
{
    const struct json *value = json_given(object, field);
    struct span text = span_of(*name = json_text(value));

    return value == NULL ||
           (text.size > 0 && text.size <= TAKE_MAX_NAME && !utf8_is_blank(text) && !utf8_has_control(text)) ||
           INVALID(problem, "field \"%s\" must be a string of 1 to %d bytes, with no control character",
                   field, TAKE_MAX_NAME);
}

bool take_body_parse(struct take_body *take, struct span body, struct problem *problem)
{
    static const char *const names[] = { "max", "lease", "worker", "id", NULL };

    *take = (struct take_body){ .most = 1, .lease = 30 * SECOND };
    if (body.size > TAKE_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the body has %zu bytes, and the limit is %d KiB",
                           body.size, TAKE_MAX_SIZE >> 10);
    if (body.size == 0 || span_trim(body).size == 0)
        return true;

    struct json *root = json_parse(utf8_without_bom(body), 1, problem);
    bool valid =
        root != NULL &&
        (root->type == JSON_OBJECT || INVALID(problem, "the body must be an object such as {\"max\": 10}")) &&
        json_check_members(root, names, "invalid_request", problem) &&
        read_most(json_given(root, "max"), json_given(root, "id") != NULL, &take->most, problem) &&
        read_lease(json_given(root, "lease"), &take->lease, problem) &&
        read_name(root, "worker", &take->worker, problem) && read_name(root, "id", &take->id, problem);
    free(root);
    return valid;
}

/* ---- reports */

void job_report_free(struct job_report *report)
{
    free(report->token);
    free(report->progress);
    free(report->result);
    free(report->message);
    *report = (struct job_report){ 0 };
}

static bool read_state(const struct json *value, enum state *state, struct problem *problem)
{
    char *name = json_text(value);
    bool valid = name != NULL && state_parse(span_of(name), state) &&
                 (*state == STATE_RUNNING || state_is_terminal(*state));

    free(name);
    return valid ||
           INVALID(problem,
                   "field \"state\" must be \"Running\", \"Succeeded\", \"Failed\" or \"Cancelled\"");
}

static bool read_progress(const struct json *value, char **progress, struct problem *problem)
{
    if (value == NULL)
        return true;
    if (value->raw.size > JOB_MAX_PROGRESS)
        return problem_set(problem, 413, "too_large",
                           "field \"progress\" has %zu bytes, and the limit is 1 KiB", value->raw.size);

    struct json *alone = json_parse(value->raw, 0, problem);
    *progress = alone ? span_copy(value->raw) : NULL;
    free(alone);
    return *progress != NULL ||
           INVALID(problem, "field \"progress\" nests more than %d deep", JSON_MAX_DEPTH);
}

/* The work is done by now, so text that cannot be stored is repaired rather than refused. */
static bool read_text(const struct json *value, const char *field, struct buffer *text,
                      struct problem *problem)
{
    struct buffer decoded = { 0 };

    if (value == NULL)
        return true;
    if (value->type != JSON_STRING)
        return INVALID(problem, "field \"%s\" must be a string", field);
    json_decode(&decoded, value->raw);
    utf8_add_repaired(text, buffer_span(&decoded));
    buffer_free(&decoded);
    return true;
}

static bool read_texts(const struct json *result, const struct json *message, struct job_report *report,
                       struct problem *problem)
{
    struct buffer result_text = { 0 }, message_text = { 0 };
    bool valid = read_text(result, "result", &result_text, problem) &&
                 read_text(message, "message", &message_text, problem) &&
                 (result_text.size <= JOB_MAX_RESULT ||
                  problem_set(problem, 413, "too_large",
                              "field \"result\" has %zu bytes, and the limit is 1 MiB", result_text.size)) &&
                 (result_text.size == 0 || report->state == STATE_SUCCEEDED ||
                  INVALID(problem, "field \"result\" belongs only to the state \"Succeeded\""));

    utf8_truncate(&message_text, JOB_MAX_MESSAGE);
    report->result = result && report->state == STATE_SUCCEEDED ? buffer_take(&result_text) : NULL;
    report->message = message_text.size > 0 ? buffer_take(&message_text) : NULL;
    buffer_free(&result_text);
    buffer_free(&message_text);
    return valid;
}

static bool read_report(const struct json *object, const char *id, struct job_report *report,
                        struct problem *problem)
{
    static const char *const names[] = { "id",       "token",   "state", "result",
                                         "progress", "message", "retry", NULL };
    const struct json *retry = json_given(object, "retry");

    if (object->type != JSON_OBJECT)
        return INVALID(problem, "a report must be an object");
    if (!json_check_members(object, names, "invalid_request", problem))
        return false;
    if (id == NULL || strlen(id) > DRAFT_MAX_DERIVED_ID)
        return INVALID(problem, "field \"id\" must be the id that the take gave");
    if ((report->token = json_text(json_given(object, "token"))) == NULL)
        return INVALID(problem, "field \"token\" must be the token that the take gave");
    if (retry != NULL && retry->type != JSON_TRUE && retry->type != JSON_FALSE)
        return INVALID(problem, "field \"retry\" must be true or false");
    report->forbids_retry = retry != NULL && retry->type == JSON_FALSE;
    return read_state(json_given(object, "state"), &report->state, problem) &&
           read_progress(json_given(object, "progress"), &report->progress, problem) &&
           read_texts(json_given(object, "result"), json_given(object, "message"), report, problem);
}

static void pass_on(const struct json *object, report_fn *found, void *arg)
{
    char *id = json_text(json_member(object, "id"));
    struct job_report report = { 0 };
    struct problem problem;
    bool valid = read_report(object, id, &report, &problem);

    if (!valid)
        job_report_free(&report);
    found(arg, id, report, valid ? NULL : &problem);
    free(id);
}

static bool pass_on_all(const struct json *root, report_fn *found, void *arg, struct problem *problem)
{
    static const char *const names[] = { "reports", NULL };
    const struct json *list = json_member(root, "reports");
    size_t count = 0;

    if (root->type == JSON_OBJECT && !json_check_members(root, names, "invalid_request", problem))
        return false;
    if (list == NULL || list->type != JSON_ARRAY)
        return INVALID(problem, "the body must be an object such as {\"reports\": [...]}");
    JSON_EACH (report, list)
        count++;
    if (count > REPORTS_MAX)
        return problem_set(problem, 413, "too_large", "there are %zu reports, and the limit is %d", count,
                           REPORTS_MAX);
    JSON_EACH (report, list)
        pass_on(report, found, arg);
    return true;
}

bool reports_parse(struct span body, report_fn *found, void *arg, struct problem *problem)
{
    enum { LEVELS = 3 }; /* the body, its list and a report */
    struct buffer mended = { 0 };
    struct problem ignored;

    if (body.size > BATCH_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the body has %zu bytes, and the limit is 16 MiB",
                           body.size);
    body = utf8_without_bom(body);

    struct json *root = json_parse_wrapped(body, LEVELS, REPORTS_EXTRA_DEPTH, problem);
    if (root == NULL) { /* one report's bad text must not spoil the others */
        json_mend(&mended, body);
        root = json_parse_wrapped(buffer_span(&mended), LEVELS, REPORTS_EXTRA_DEPTH, &ignored);
    }

    bool valid = root != NULL && pass_on_all(root, found, arg, problem);
    free(root);
    buffer_free(&mended);
    return valid;
}
