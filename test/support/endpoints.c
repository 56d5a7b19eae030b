#include "test/support/endpoints.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <pthread.h>

enum { MAX_RULES = 32 };

/* The mock's threads use it until the process ends, so nothing here is ever freed. */
static struct {
    pthread_mutex_t lock;
    struct mock *mock;
    struct rule {
        char *name;
        int status, period, seen;
    } rules[MAX_RULES];
    int rule_count;
    struct heard {
        char *name, *request, *answer;
        int status;
    } * heard;
    size_t count;
} receiver = { .lock = PTHREAD_MUTEX_INITIALIZER };

const char *with_secrets_key(void)
{
    setenv("SECRETS_KEY", "the first key, which is long enough", true);
    return "secrets_key = env:SECRETS_KEY\n";
}

static int status_for(const char *name)
{
    for (int i = receiver.rule_count - 1; i >= 0; i--) {
        struct rule *rule = &receiver.rules[i];

        if (same(rule->name, name))
            return rule->period > 0 && ++rule->seen % rule->period == 0 ? 500 : rule->status;
    }
    return 200;
}

static struct mock_answer answer(const char *request)
{
    const char *path = strchr(request, '/') + 1;
    struct heard heard = { span_copy((struct span){ path, strcspn(path, " ?") }), string_copy(request), NULL,
                           0 };

    pthread_mutex_lock(&receiver.lock);
    heard.status = status_for(heard.name);
    if (heard.status != HANGS)
        heard.answer = string_format("HTTP/1.1 %d Mock\r\nContent-Length: %zu\r\n\r\n%s", heard.status,
                                     strlen(request), request);
    receiver.heard = memory_resize(receiver.heard, receiver.count + 1, sizeof heard);
    receiver.heard[receiver.count++] = heard;
    pthread_mutex_unlock(&receiver.lock);
    return (struct mock_answer){ .bytes = heard.answer };
}

struct mock *receiver_start(void)
{
    receiver.mock = mock_start();
    mock_answer_with(receiver.mock, answer);
    return receiver.mock;
}

static void add_rule(const char *name, int status, int period)
{
    cr_assert(receiver.rule_count < MAX_RULES);
    pthread_mutex_lock(&receiver.lock);
    receiver.rules[receiver.rule_count++] = (struct rule){ string_copy(name), status, period, 0 };
    pthread_mutex_unlock(&receiver.lock);
}

void receiver_answers(const char *name, int status)
{
    add_rule(name, status, 0);
}

void receiver_fails_every(const char *name, int period)
{
    add_rule(name, 200, period);
}

/* Returns how many requests there are. */
static int look_through(const char *name, int index, const char **request, struct buffer *accepted)
{
    int count = 0;

    pthread_mutex_lock(&receiver.lock);
    for (size_t i = 0; i < receiver.count; i++) {
        const struct heard *heard = &receiver.heard[i];

        if (name != NULL && !same(heard->name, name))
            continue;
        if (count++ == index)
            *request = heard->request;
        if (accepted != NULL && heard->status == 200)
            buffer_printf(accepted, "%s%s", accepted->size > 0 ? " " : "", body_in(heard->request));
    }
    pthread_mutex_unlock(&receiver.lock);
    return count;
}

int received(const char *name)
{
    const char *request;

    return look_through(name, -1, &request, NULL);
}

const char *received_request(const char *name, int index)
{
    const char *request = NULL;

    eventually(look_through(name, index, &request, NULL) > index);
    return request;
}

const char *accepted_bodies(const char *name)
{
    struct buffer bodies = { 0 };
    const char *request;

    look_through(name, -1, &request, &bodies);
    return keep(buffer_take(&bodies));
}

const char *header_in(const char *request, const char *name)
{
    const char *line = strstr(request, text("\r\n%s: ", name));

    if (line == NULL)
        return "";
    line += strlen(name) + 4;
    return text("%.*s", (int)strcspn(line, "\r"), line);
}

bool is_signed_by(const char *request, const char *secret)
{
    const char *digits = secret + strlen("whsec_");
    const char *content = text("%s.%s.%s", header_in(request, "webhook-id"),
                               header_in(request, "webhook-timestamp"), body_in(request));
    unsigned char key[200], mac[32], signature[45];
    int size = EVP_DecodeBlock(key, (const unsigned char *)digits, (int)strlen(digits));

    HMAC(EVP_sha256(), key, size - occurrences(digits, "="), (const unsigned char *)content, strlen(content),
         mac, NULL);
    EVP_EncodeBlock(signature, mac, sizeof mac);
    return contains(header_in(request, "webhook-signature"), text("v1,%s", signature));
}

struct reply *put_endpoint(const struct daemon *daemon, const char *name, const char *body)
{
    return http(daemon, .method = "PUT", .path = text("/endpoints/%s", name), .body = quoted(body));
}

static const char *after_comma(const char *members)
{
    return *members != '\0' ? text(", %s", members) : "";
}

struct reply *add_endpoint(const struct daemon *daemon, const char *name, const char *members)
{
    struct reply *reply = put_endpoint(
        daemon, name, text("{'url': '%s/%s'%s}", receiver.mock->url, name, after_comma(members)));

    assert_status(reply, 201);
    return reply;
}

struct reply *delete_endpoint(const struct daemon *daemon, const char *name)
{
    return http(daemon, .method = "DELETE", .path = text("/endpoints/%s", name));
}

void copy_endpoint_paused(struct database *database, const char *name, int count)
{
    sql(database,
        "INSERT INTO taskwell.endpoint SELECT copy.* FROM taskwell.endpoint e, generate_series(1, %d) n,"
        "       jsonb_populate_record(e, jsonb_build_object('name', to_char(n, '\"copy-\"FM00000'), 'state', "
        "'paused')) copy"
        " WHERE e.name = '%s'",
        count, name);
}

struct reply *send_event(const struct daemon *daemon, const char *id, const char *members)
{
    accept_task(daemon, "{'id': '%s', 'kind': 'event', 'type': 'paid', 'payload': '%s'%s}", id, id,
                after_comma(members));
    return await_state(daemon, id, "Succeeded");
}
