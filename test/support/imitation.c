/* Answers are made on the mock's threads, where neither text() nor an assertion may be used. */
#include "test/support/imitation.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base64.h"
#include "base/memory.h"
#include "base/percent.h"

enum { MOST_ENTRIES = 32, MOST_REPLIES = 128, FIRST_REFERENCE = 9001 };

struct entry {
    char order_id[64], key[300], reference[16];
    enum verdict verdict;
    bool in_progress;
};

static struct {
    pthread_mutex_t lock;
    const struct real_api *api;
    enum verdict verdict;
    enum loss loss;
    struct entry entries[MOST_ENTRIES];
    char replies[MOST_REPLIES][512];
    int entry_count, reply_count;
    struct imitation_ledger ledger;
} state = { .lock = PTHREAD_MUTEX_INITIALIZER };

static const struct mock_answer SILENCE = { .then = THEN_CLOSE };

char *replaced(const char *whole, const char *part, const char *by)
{
    struct buffer out = { 0 };

    for (const char *found; (found = strstr(whole, part)) != NULL; whole = found + strlen(part))
        buffer_printf(&out, "%.*s%s", (int)(found - whole), whole, by);
    buffer_add_string(&out, whole);
    return buffer_take(&out);
}

/* ---- replies */

static struct mock_answer reply(int status, const char *body)
{
    char *room = state.replies[state.reply_count++ % MOST_REPLIES], *json = replaced(body, "'", "\"");

    snprintf(room, sizeof *state.replies,
             "HTTP/1.1 %d Mock\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s", status,
             strlen(json), json);
    free(json);
    return (struct mock_answer){ .bytes = room };
}

static struct mock_answer complain(int status, const char *about, const char *request)
{
    if (state.ledger.complaint[0] == '\0')
        snprintf(state.ledger.complaint, sizeof state.ledger.complaint, "wrong %s in: %.900s", about,
                 request);
    return reply(status, "{}");
}

static struct mock_answer show(int status, const struct entry *entry)
{
    const struct real_api *api = state.api;
    const char *values[] = { [TAKE] = api->taken, [TAKE_LATER] = api->pending, [DECLINE] = api->declined };

    if (entry->verdict == REFUSE)
        return reply(api->refusal_status, api->refusal);

    char *named = replaced(api->order, "$ORDER_ID", entry->order_id);
    char *numbered = replaced(named, "$REFERENCE", entry->reference);
    char *body = replaced(numbered, "$STATUS", values[entry->verdict]);
    struct mock_answer answer = reply(status, body);

    free(named);
    free(numbered);
    free(body);
    return answer;
}

/* ---- requests */

/* What follows the method and that much of the path, or NULL. */
static const char *after_route(const char *request, const char *method, const char *path)
{
    const char *target = string_after(request, method);

    return target != NULL && path != NULL ? string_after(target, path) : NULL;
}

static bool is_post_to(const char *request, const char *path)
{
    const char *rest = after_route(request, "POST ", path);

    return rest != NULL && *rest == ' ';
}

/* The rest of the header line that begins with both pieces. Absent if there is none. */
static struct span line_after(const char *request, const char *first, const char *second)
{
    char *start = string_format("\r\n%s%s", first, second);
    const char *found = strstr(request, start);
    const char *rest = found != NULL && found < body_in(request) ? found + strlen(start) : NULL;

    free(start);
    return (struct span){ rest, rest ? strcspn(rest, "\r") : 0 };
}

static bool has_line(const char *request, const char *first, const char *second)
{
    struct span rest = line_after(request, first, second);

    return rest.at != NULL && rest.size == 0;
}

static bool has_basic_login(const char *request)
{
    struct buffer login = { 0 };

    base64_add(&login, span_of(state.api->basic));
    bool has = has_line(request, "Authorization: Basic ", login.bytes);
    buffer_free(&login);
    return has;
}

static bool has_type(const char *request, bool form)
{
    return has_line(request, "Content-Type: application/", form ? "x-www-form-urlencoded" : "json");
}

static char *form_field(const char *body, const char *name)
{
    char *value = NULL;

    for (struct span rest = span_of(body); rest.at != NULL && value == NULL;) {
        struct buffer field = { 0 };

        if (percent_decode(&field, span_cut(&rest, '&'), true) && field.size > 0) {
            struct span decoded = buffer_span(&field);

            value = span_is(span_cut(&decoded, '='), name) ? span_copy(decoded) : NULL;
        }
        buffer_free(&field);
    }
    return value;
}

static char *json_field(const char *body, const char *pointer)
{
    struct problem ignored;
    struct json *root = json_parse(span_of(body), JSON_MAX_DEPTH, &ignored);
    char *value = json_text(json_pointer(root, pointer));

    free(root);
    return value;
}

/* False if there is no value. Frees it. */
static bool put(char *room, size_t size, char *value)
{
    snprintf(room, size, "%s", value ? value : "");
    free(value);
    return room[0] != '\0';
}

/* Returns what is wrong with it, or NULL. */
static const char *read_send(struct entry *entry, const char *request)
{
    const struct real_api *api = state.api;
    const char *body = body_in(request);
    char *(*value_in)(const char *, const char *) = api->takes_forms ? form_field : json_field;

    if (!has_type(request, api->takes_forms) || (body[0] == '{') == api->takes_forms)
        return "content type";
    if (api->send_header && !has_line(request, api->send_header, ""))
        return "header";
    if (api->order_id_at && !put(entry->order_id, sizeof entry->order_id, value_in(body, api->order_id_at)))
        return "order id";
    if (api->key_at && !put(entry->key, sizeof entry->key, value_in(body, api->key_at)))
        return "key";
    if (api->key_header &&
        !put(entry->key, sizeof entry->key, span_copy(line_after(request, api->key_header, ": "))))
        return "key";
    return NULL;
}

/* ---- orders */

static struct mock_answer take_send(const struct entry *sent)
{
    const struct real_api *api = state.api;

    for (struct entry *old = state.entries; old < state.entries + state.entry_count; old++) {
        if (api->duplicates == REFUSES_A_USED_ORDER_ID && old->verdict != REFUSE &&
            same(old->order_id, sent->order_id))
            return reply(api->refusal_status, api->refusal);
        if (api->duplicates == REPLAYS_BY_KEY && same(old->key, sent->key)) {
            bool overlaps = old->in_progress;

            old->in_progress = false;
            return overlaps ? reply(api->overlap_status, "{}") : show(api->order_status, old);
        }
    }
    if (state.entry_count == MOST_ENTRIES)
        return complain(500, "number of orders", sent->order_id);

    struct entry *entry = &state.entries[state.entry_count];
    *entry = *sent;
    snprintf(entry->reference, sizeof entry->reference, "%d", FIRST_REFERENCE + state.entry_count++);
    if (entry->verdict == TAKE || entry->verdict == TAKE_LATER) {
        state.ledger.orders++;
        memcpy(state.ledger.reference, entry->reference, sizeof state.ledger.reference);
        memcpy(state.ledger.key, entry->key, sizeof state.ledger.key);
    }
    return show(api->order_status, entry);
}

static struct mock_answer answer_send(const char *request)
{
    enum loss loss = state.loss;
    struct entry sent = { .verdict = state.verdict, .in_progress = loss == LOST_REPLY_AND_OVERLAP };
    const char *fault = read_send(&sent, request);

    state.loss = NO_LOSS;
    if (fault != NULL)
        return complain(400, fault, request);
    if (loss == LOST_REQUEST)
        return SILENCE;

    struct mock_answer answer = take_send(&sent);
    return loss == NO_LOSS ? answer : SILENCE;
}

static struct mock_answer answer_query(struct span name)
{
    for (struct entry *entry = state.entries; entry < state.entries + state.entry_count; entry++) {
        if (entry->verdict != REFUSE &&
            span_is(name, state.api->finds_by_order_id ? entry->order_id : entry->reference)) {
            if (entry->verdict == TAKE_LATER)
                entry->verdict = TAKE;
            return show(200, entry);
        }
    }
    return reply(404, "{}");
}

static struct mock_answer issue_token(const char *request)
{
    if (!has_basic_login(request) || !has_type(request, true) ||
        !same(body_in(request), "grant_type=client_credentials"))
        return complain(401, "token request", request);
    return reply(200, "{'access_token': '" IMITATION_TOKEN "', 'token_type': 'Bearer', 'expires_in': 32400}");
}

static struct mock_answer route(const char *request)
{
    const struct real_api *api = state.api;
    const char *name = after_route(request, "GET ", api->query_path);

    if (is_post_to(request, api->token_path))
        return issue_token(request);
    if (api->login ? !has_line(request, api->login, "") : !has_basic_login(request))
        return complain(401, "login", request);
    if (is_post_to(request, api->send_path))
        return answer_send(request);
    if (name != NULL)
        return answer_query((struct span){ name, strcspn(name, " ") });
    return complain(404, "method or path", request);
}

static struct mock_answer answer_request(const char *request)
{
    pthread_mutex_lock(&state.lock);
    struct mock_answer answer = route(request);
    pthread_mutex_unlock(&state.lock);
    return answer;
}

struct mock *imitate(const struct real_api *api)
{
    struct mock *mock = mock_start();

    state.api = api;
    mock_answer_with(mock, answer_request);
    return mock;
}

void imitation_expect(enum verdict verdict, enum loss loss)
{
    pthread_mutex_lock(&state.lock);
    state.verdict = verdict;
    state.loss = loss;
    pthread_mutex_unlock(&state.lock);
}

struct imitation_ledger imitation_ledger(void)
{
    pthread_mutex_lock(&state.lock);
    struct imitation_ledger ledger = state.ledger;
    pthread_mutex_unlock(&state.lock);
    return ledger;
}
