/* Any bytes as the body of each request that is not a draft or a schedule. */
#include "test/fuzz/fuzz.h"

#include "api/job_bodies.h"
#include "api/resolution.h"
#include "base/utf8.h"
#include "catalog/seal.h"
#include "settings/endpoint.h"
#include "settings/settings.h"
#include "task/bulk.h"

static struct problem problem;

static bool is_refusal(const struct problem *refusal)
{
    return (refusal->status == 400 || refusal->status == 413) && refusal->detail[0] != '\0';
}

/* Whether PostgreSQL can store it. */
static bool fits(const char *text, size_t longest)
{
    return span_of(text).size <= longest && utf8_is_text(span_of(text));
}

static bool is_line(const char *text, size_t longest)
{
    return fits(text, longest) && !utf8_has_control(span_of(text));
}

static void check_take(struct span body)
{
    struct take_body take;

    if (take_body_parse(&take, body, &problem)) {
        assert(take.most <= TAKE_MAX_JOBS && (take.most > 0 || take.id != NULL));
        assert(take.lease >= SECOND && take.lease <= HOUR);
        assert(is_line(take.worker, TAKE_MAX_NAME) && is_line(take.id, TAKE_MAX_NAME));
    } else {
        assert(is_refusal(&problem));
    }
    free(take.worker);
    free(take.id);
}

static void check_report(void *arg, const char *id, struct job_report report, const struct problem *refusal)
{
    struct json *progress = json_parse(span_of(report.progress), 0, &problem);

    ++*(int *)arg;
    if (refusal == NULL) {
        assert(id != NULL && fits(id, DRAFT_MAX_DERIVED_ID));
        assert(report.token != NULL && fits(report.token, SIZE_MAX));
        assert(report.state == STATE_RUNNING || state_is_terminal(report.state));
        assert(report.result == NULL || report.state == STATE_SUCCEEDED);
        assert(fits(report.result, JOB_MAX_RESULT) && fits(report.message, JOB_MAX_MESSAGE));
        assert(report.progress == NULL || (progress != NULL && fits(report.progress, JOB_MAX_PROGRESS)));
    } else {
        assert(is_refusal(refusal) && report.token == NULL);
    }
    free(progress);
    job_report_free(&report);
}

static void check_reports(struct span body)
{
    int count = 0;

    if (!reports_parse(body, check_report, &count, &problem))
        assert(is_refusal(&problem) && count == 0);
    assert(count <= REPORTS_MAX);
}

static void check_resolution(struct span body)
{
    struct resolution resolution;

    if (resolution_parse(&resolution, body, &problem)) {
        assert(resolution.action <= RESOLVE_RESEND && resolution.attempt >= 0);
        assert(resolution.force == resolution_is_forced(body));
        assert(!resolution.force || memmem(body.at, body.size, "true", strlen("true")) != NULL);
        assert(fits(resolution.reference, RESOLUTION_MAX_TEXT) && fits(resolution.note, RESOLUTION_MAX_TEXT));
    } else {
        assert(is_refusal(&problem));
    }
    resolution_free(&resolution);
}

static void check_bulk(struct span body)
{
    struct bulk_plan plan;
    char *note;

    if (bulk_plan_parse(&plan, body, &problem)) {
        assert(bulk_action_named(plan.action, &(struct bulk_action){ 0 }) && plan.limit >= 0);
        assert(plan.named ? plan.unsafe_in == 0 : plan.ids.count == 0);
        for (size_t i = 0; i < plan.ids.count; i++)
            assert(fits(plan.ids.items[i], SIZE_MAX));
    } else {
        assert(is_refusal(&problem));
    }
    assert(bulk_note_parse(&note, body, &problem) ? fits(note, BULK_MAX_NOTE) : is_refusal(&problem));
    bulk_plan_free(&plan);
    free(note);
}

static const struct catalog *catalog_with_key(void)
{
    static struct settings *settings;

    if (settings == NULL) {
        clearenv();
        setenv("KEY", "0123456789abcdef0123456789abcdef", 1);
        settings = settings_load(1, (char *[]){ (char[]){ "--secrets-key=env:KEY" } }, &problem);
        settings->catalog.guard.loopback_only = false;
    }
    return &settings->catalog;
}

/* What a PUT lets in comes back from the store as a supplier whose request nobody has added a line to. */
static void check_stored_endpoint(const struct endpoint_settings *given)
{
    const struct catalog *catalog = catalog_with_key();
    struct seal seal = { &catalog->secrets_keys, "shop", "a" };
    char *secret = seal_close(&seal, span_of(given->secret));
    char *headers = given->headers ? seal_close(&seal, span_of(given->headers)) : NULL;
    struct endpoint_row row = {
        .tenant = "shop", .name = "a", .definition = given->definition, .secret = secret, .headers = headers
    };
    struct endpoint *endpoint = endpoint_new(catalog, &row, 0);
    const struct supplier *supplier = &endpoint->supplier;

    assert(endpoint->state == ENDPOINT_ENABLED && supplier->max_concurrent > 0 && given->spacing >= 0);
    assert(strncasecmp(supplier->url, "http", 4) == 0 && strpbrk(supplier->url, "{} \t\r\n") == NULL);
    assert(strcmp(secret_value(supplier->signing.items[0]), given->secret) == 0);
    for (size_t i = 0; i < supplier->header_count; i++) {
        const struct header *header = &supplier->headers[i];

        assert(strpbrk(header->name, ": \t\r\n") == NULL && is_line(secret_value(header->secret), 4096));
    }
    endpoint_release(endpoint);
    free(secret);
    free(headers);
}

static void check_endpoint(struct span body)
{
    struct endpoint_settings given;
    usec overlap;

    if (endpoint_settings_read(&given, catalog_with_key(), body, &problem)) {
        assert(is_line(given.account, DRAFT_MAX_ACCOUNT) && given.disable_after > 0);
        check_stored_endpoint(&given);
    } else {
        assert(is_refusal(&problem));
    }
    endpoint_settings_free(&given);

    char *secret = endpoint_rotation_read(body, &overlap, &problem);
    assert(secret != NULL ? is_line(secret, 200) && !strchr(secret, ' ') && overlap >= 0
                          : is_refusal(&problem));
    seal_forget(secret);
}

static void fuzz(struct span input)
{
    check_take(input);
    check_reports(input);
    check_resolution(input);
    check_bulk(input);
    check_endpoint(input);
}
