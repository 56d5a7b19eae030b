/* api/endpoints.c - the requests about a tenant's endpoints. */
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/log.h"
#include "base/memory.h"
#include "catalog/seal.h"
#include "run/endpoints.h"
#include "task/permit.h"

struct inquiry;
typedef void found_fn(struct inquiry *inquiry, const struct endpoint_row *row);

/* A request while the store works on it. `found` writes the reply's body, or a problem. */
struct inquiry {
    struct exchange *exchange;
    char name[ENDPOINT_MAX_NAME + 1];
    found_fn *found;
    void (*answer)(struct inquiry *inquiry); /* sends the reply, or leaves that to another request */

    struct problem problem; /* none while its status is 0 */
    int status;
    struct buffer given; /* the request's body, which is gone once the handler has returned */
    struct buffer body;
    struct endpoint_settings settings;
    char *sealed; /* the new secret */
    usec overlap;
    bool is_current; /* the secret that a rotation gives */
    int limit, count;
};

static const struct catalog *catalog_of(const struct exchange *exchange)
{
    return &exchange->api->setup.settings->catalog;
}

static struct seal seal_of(const struct inquiry *inquiry)
{
    return (struct seal){ &catalog_of(inquiry->exchange)->secrets_keys, inquiry->exchange->tenant,
                          inquiry->name };
}

static void reply(struct inquiry *inquiry)
{
    buffer_add_span(exchange_body(inquiry->exchange), buffer_span(&inquiry->body));
    exchange_reply_json(inquiry->exchange, inquiry->status);
}

static void end(void *arg, const struct problem *problem)
{
    struct inquiry *inquiry = arg;

    if (problem != NULL || inquiry->problem.status != 0)
        exchange_refuse(inquiry->exchange, problem ? problem : &inquiry->problem);
    else
        inquiry->answer(inquiry);
    endpoint_settings_free(&inquiry->settings);
    buffer_free(&inquiry->given);
    buffer_free(&inquiry->body);
    free(inquiry->sealed);
    free(inquiry);
}

static void on_found(void *arg, const struct endpoint_row *row)
{
    struct inquiry *inquiry = arg;

    inquiry->problem.status = 0;
    inquiry->found(inquiry, row);
}

static void ask(struct inquiry *inquiry, struct endpoint_request request)
{
    request.tenant = inquiry->exchange->tenant;
    request.name = request.name ? request.name : inquiry->name;
    request.found = on_found;
    request.done = request.done ? request.done : end;
    request.arg = inquiry;
    if (request.verb != ENDPOINT_LIST)
        problem_set(&inquiry->problem, 404, "not_found", "there is no endpoint \"%s\"", inquiry->name);
    run_ask_endpoints(inquiry->exchange->api->intake, &request);
}

/* NULL if it has refused the request. `name` is absent for a list. */
static struct inquiry *begin(struct exchange *exchange, struct span name, found_fn *found,
                             int bad_name_status)
{
    struct problem problem;

    if (!permit_endpoints(catalog_of(exchange), exchange->tenant, &problem)) {
        exchange_refuse(exchange, &problem);
        return NULL;
    }
    if (name.at != NULL && !endpoint_name_is_valid(name)) {
        problem_set(&problem, bad_name_status, bad_name_status == 404 ? "not_found" : "invalid_request",
                    "an endpoint's name has 1 to %d letters, digits, dots, dashes or underscores",
                    ENDPOINT_MAX_NAME);
        exchange_refuse(exchange, &problem);
        return NULL;
    }

    struct inquiry *inquiry = memory_new(1, sizeof *inquiry);
    inquiry->exchange = exchange;
    buffer_add_span(&inquiry->given, exchange->request->body);
    inquiry->found = found;
    inquiry->answer = reply;
    inquiry->status = 200;
    if (name.at != NULL)
        memcpy(inquiry->name, name.at, name.size);
    return inquiry;
}

static void ask_for_one(struct exchange *exchange, struct span name, enum endpoint_verb verb, found_fn *found)
{
    struct inquiry *inquiry = begin(exchange, name, found, 404);

    if (inquiry != NULL)
        ask(inquiry, (struct endpoint_request){ .verb = verb });
}

/* ---- reading, pausing and resuming */

static void show(struct inquiry *inquiry, const struct endpoint_row *row)
{
    buffer_add_char(&inquiry->body, '{');
    endpoint_write(&inquiry->body, row);
    json_put_text(&inquiry->body, "secret", inquiry->status == 201 ? inquiry->settings.secret : NULL);
    buffer_add_char(&inquiry->body, '}');
}

void handle_read_endpoint(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_READ, show);
}

void handle_pause_endpoint(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_PAUSE, show);
}

void handle_resume_endpoint(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_RESUME, show);
}

/* One more than the limit is asked for, to learn whether there is a next page. */
static void show_in_list(struct inquiry *inquiry, const struct endpoint_row *row)
{
    if (++inquiry->count > inquiry->limit)
        return;
    json_open_element(&inquiry->body);
    endpoint_write(&inquiry->body, row);
    buffer_add_char(&inquiry->body, '}');
    *stpncpy(inquiry->name, row->name, ENDPOINT_MAX_NAME) = '\0';
}

static void reply_with_list(struct inquiry *inquiry)
{
    buffer_add_char(&inquiry->body, ']');
    json_put_text(&inquiry->body, "next", inquiry->count > inquiry->limit ? inquiry->name : NULL);
    buffer_add_char(&inquiry->body, '}');
    reply(inquiry);
}

void handle_list_endpoints(struct exchange *exchange, const struct arguments *arguments)
{
    const struct query *query = &arguments->query;
    struct inquiry *inquiry = begin(exchange, span_of(NULL), show_in_list, 0);

    if (inquiry == NULL)
        return;
    inquiry->answer = reply_with_list;
    inquiry->limit = query->filter.limit;
    buffer_add_string(&inquiry->body, "{\"endpoints\":[");
    ask(inquiry, (struct endpoint_request){ .verb = ENDPOINT_LIST,
                                            .name = query->last_endpoint,
                                            .account = query->filter.account,
                                            .most = inquiry->limit + 1 });
}

/* ---- secrets */

static void show_secret(struct inquiry *inquiry, const struct endpoint_row *row)
{
    struct seal seal = seal_of(inquiry);
    char *secret = seal_open(&seal, span_of(row->secret));

    if (secret == NULL) {
        problem_set(&inquiry->problem, 409, "not_configured",
                    "this daemon's secrets_key does not open the secret of endpoint \"%s\"", row->name);
        problem_hint(&inquiry->problem, "Add the earlier key to secrets_key, or rotate the secret.");
    }
    buffer_add_char(&inquiry->body, '{');
    json_put_text(&inquiry->body, "secret", secret);
    buffer_add_char(&inquiry->body, '}');
    seal_forget(secret);
}

void handle_read_secret(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_READ, show_secret);
}

static void rotate(void *arg, const struct problem *problem)
{
    struct inquiry *inquiry = arg;
    struct seal seal = seal_of(inquiry);

    if (problem != NULL || inquiry->problem.status != 0) {
        end(inquiry, problem);
        return;
    }
    inquiry->found = show_secret;
    inquiry->sealed = inquiry->is_current ? NULL : seal_close(&seal, span_of(inquiry->settings.secret));
    ask(inquiry, (struct endpoint_request){
                     .verb = ENDPOINT_ROTATE, .secret = inquiry->sealed, .overlap = inquiry->overlap });
}

/* A request that is repeated, since its reply was lost, must not make a further old secret. */
static void compare_secret(struct inquiry *inquiry, const struct endpoint_row *row)
{
    struct seal seal = seal_of(inquiry);
    char *current = seal_open(&seal, span_of(row->secret));

    inquiry->is_current = span_is(span_of(current), inquiry->settings.secret);
    seal_forget(current);
}

void handle_rotate_secret(struct exchange *exchange, const struct arguments *arguments)
{
    struct inquiry *inquiry = begin(exchange, arguments->segment, compare_secret, 404);
    struct problem problem;

    if (inquiry == NULL)
        return;
    inquiry->settings.secret = endpoint_rotation_read(exchange->request->body, &inquiry->overlap, &problem);
    if (inquiry->settings.secret == NULL || !seal_has_key(&catalog_of(exchange)->secrets_keys, &problem)) {
        end(inquiry, &problem);
        return;
    }
    ask(inquiry, (struct endpoint_request){ .verb = ENDPOINT_READ, .done = rotate });
}

/* ---- making, changing and deleting */

static void show_put(struct inquiry *inquiry, const struct endpoint_row *row)
{
    const char *account = inquiry->settings.account;

    if (strcmp(row->account ? row->account : "", account ? account : "") != 0) {
        problem_set(&inquiry->problem, 409, "account_conflict",
                    "endpoint \"%s\" exists, and its account cannot be changed", row->name);
        problem_hint(&inquiry->problem, "Give the account that it has, or use another name.");
    }
    inquiry->status = strcmp(row->secret, inquiry->sealed) == 0 ? 201 : 200;
    show(inquiry, row);
}

void handle_put_endpoint(struct exchange *exchange, const struct arguments *arguments)
{
    struct inquiry *inquiry = begin(exchange, arguments->segment, show_put, 400);
    struct problem problem;

    if (inquiry == NULL)
        return;

    struct endpoint_settings *settings = &inquiry->settings;
    if (!seal_has_key(&catalog_of(exchange)->secrets_keys, &problem) ||
        !endpoint_settings_read(settings, catalog_of(exchange), exchange->request->body, &problem)) {
        end(inquiry, &problem);
        return;
    }

    struct seal seal = seal_of(inquiry);
    char *headers = settings->headers ? seal_close(&seal, span_of(settings->headers)) : NULL;
    inquiry->sealed = seal_close(&seal, span_of(settings->secret));
    ask(inquiry,
        (struct endpoint_request){
            .verb = ENDPOINT_PUT, .settings = settings, .secret = inquiry->sealed, .headers = headers });
    free(headers);
}

struct deletion {
    struct exchange *exchange;
    char *name;
};

static void on_closed(void *arg, int64_t ended)
{
    struct deletion *deletion = arg;
    struct buffer *out = exchange_body(deletion->exchange);

    buffer_add_char(out, '{');
    json_put_text(out, "name", deletion->name);
    json_put_integer(out, "cancelled", ended);
    buffer_add_char(out, '}');
    exchange_reply_json(deletion->exchange, 200);
    free(deletion->name);
    free(deletion);
}

static void close_deliveries(struct inquiry *inquiry)
{
    struct exchange *exchange = inquiry->exchange;
    struct deletion *deletion = memory_new(1, sizeof *deletion);

    *deletion = (struct deletion){ exchange, string_copy(inquiry->name) };
    run_close_deliveries(exchange->api->intake, exchange->tenant, inquiry->name, on_closed, deletion);
}

static void note_deleted(struct inquiry *inquiry, const struct endpoint_row *row)
{
    log_info("ENDPOINT_DELETED", "endpoint", row->name, "tenant", row->tenant);
    inquiry->answer = close_deliveries;
}

void handle_delete_endpoint(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_DELETE, note_deleted);
}

/* ---- replays and test events: drafts that are made from the request */

static void submit_body(struct inquiry *inquiry)
{
    submit_draft(inquiry->exchange, buffer_span(&inquiry->body), true);
}

/* Returns the request's body, to free, having put its members into the draft. Else NULL. */
static struct json *open_draft(struct inquiry *inquiry, const struct endpoint_row *row, const char *kind,
                               const char *const names[])
{
    struct json *given = endpoint_body_parse(buffer_span(&inquiry->given), names, &inquiry->problem);

    if (given != NULL && row->state == ENDPOINT_DISABLED) {
        problem_set(&inquiry->problem, 409, "endpoint_disabled", "endpoint \"%s\" is disabled", row->name);
        problem_hint(&inquiry->problem, "Resume it first.");
    }
    inquiry->answer = submit_body;
    buffer_add_char(&inquiry->body, '{');
    json_put_text(&inquiry->body, "kind", kind);
    json_put_text(&inquiry->body, "endpoint", row->name);
    for (const char *const *name = names; *name != NULL; name++) {
        if (json_member(given, *name) != NULL) {
            json_add_name(&inquiry->body, *name);
            buffer_add_span(&inquiry->body, json_member(given, *name)->raw);
        }
    }
    return given;
}

static void draft_replay(struct inquiry *inquiry, const struct endpoint_row *row)
{
    free(open_draft(inquiry, row, "replay", (const char *const[]){ "id", "since", "until", "all", NULL }));
    buffer_add_char(&inquiry->body, '}');
}

void handle_replay(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_READ, draft_replay);
}

static void draft_test(struct inquiry *inquiry, const struct endpoint_row *row)
{
    struct json *given =
        open_draft(inquiry, row, "event", (const char *const[]){ "id", "type", "payload", NULL });
    const struct json *type = json_member(given, "type");
    struct span type_text = type ? type->raw : span_of("\"taskwell.test\"");
    struct buffer *out = &inquiry->body;

    if (json_member(given, "id") == NULL)
        buffer_printf(out, ",\"id\":\"test-%08x%08x\"", arc4random(), arc4random());
    if (type == NULL)
        buffer_printf(out, ",\"type\":%s", type_text.at);
    if (json_member(given, "payload") == NULL)
        buffer_printf(out, ",\"payload\":{\"type\":%.*s}", (int)type_text.size, type_text.at);
    json_put_text(out, "account", row->account);
    buffer_add_char(out, '}');
    free(given);
}

void handle_test_event(struct exchange *exchange, const struct arguments *arguments)
{
    ask_for_one(exchange, arguments->segment, ENDPOINT_READ, draft_test);
}
