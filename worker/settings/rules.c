#include "settings/rules.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/json.h"
#include "base/times.h"
#include "catalog/seal.h"
#include "settings/callbacks.h"
#include "settings/headers.h"
#include "settings/templates.h"
#include "settings/urls.h"

void rules_place_files(struct server_settings *server)
{
    const char *states = getenv("XDG_STATE_HOME");

    if (geteuid() == 0)
        states = "/var/lib";
    if (server->state_dir == NULL)
        server->state_dir = states && *states == '/' ? path_from(states, "taskwell")
                                                     : path_from("/", "~/.local/state/taskwell");
    if (server->pid_file == NULL)
        server->pid_file = path_from(server->state_dir, "taskwell.pid");
}

bool rules_check_server(const struct settings *settings, const struct section *section,
                        struct problem *problem)
{
    const struct server_settings *server = &settings->server;
    struct span host = { server->listen, (size_t)(strrchr(server->listen, ':') - server->listen) };

    if ((server->tls_cert == NULL) != (server->tls_key == NULL))
        return refuse(section, server->tls_cert ? "tls_cert" : "tls_key", problem,
                      "tls_cert and tls_key must be set together");
    for (size_t i = 0; i < server->secrets_key.count; i++) {
        if (strlen(secret_value(server->secrets_key.items[i])) < SEAL_SHORTEST_KEY) {
            refuse(section, "secrets_key", problem, "secrets_key is shorter than %d bytes",
                   SEAL_SHORTEST_KEY);
            return problem_hint(problem, "Make one with: openssl rand -base64 32");
        }
    }
    if (settings->catalog.open && !host_is_loopback(host)) {
        refuse(section, "listen", problem, "listen: \"%s\" is not on loopback, and no tenant is configured",
               server->listen);
        return problem_hint(
            problem, "Add a [tenant.NAME] section with a token, so that callers must prove who they are.");
    }
    return true;
}

bool rules_check_tenant(const struct settings *settings, const struct tenant *tenant,
                        const struct section *section, struct problem *problem)
{
    for (const struct tenant *other = settings->catalog.tenants; other < tenant; other++)
        if (strcmp(secret_value(other->token), secret_value(tenant->token)) == 0)
            return refuse(section, "token", problem, "tenants \"%s\" and \"%s\" have the same token",
                          other->name, tenant->name);
    return true;
}

static bool check_window(const struct supplier *supplier, const struct section *section,
                         struct problem *problem)
{
    struct buffer needed = { 0 };

    if (supplier->window >= supplier->connect_timeout + supplier->read_timeout)
        return true;
    duration_write(&needed, supplier->connect_timeout + supplier->read_timeout);
    refuse(section, "window", problem,
           "window is too short for one send: connect_timeout and read_timeout need %s", needed.bytes);
    buffer_free(&needed);
    return false;
}

/* Of two settings that clash, one that was written down. */
static const char *written(const struct section *section, const char *one, const char *other)
{
    return section_assignment(section, one) ? one : other;
}

static bool check_apart(const struct section *section, const char *name, const struct numbers *statuses,
                        const char *other_name, const struct numbers *others, struct problem *problem)
{
    for (size_t i = 0; i < statuses->count; i++)
        if (numbers_have(others, statuses->items[i]))
            return refuse(section, written(section, name, other_name), problem,
                          "status %d is in both %s and %s", (int)statuses->items[i], name, other_name);
    return true;
}

/* No reply may mean two things, and some reply must confirm. */
static bool check_replies(const struct supplier *supplier, const struct section *section,
                          struct problem *problem)
{
#define APART(one, other) check_apart(section, #one, &supplier->one, #other, &supplier->other, problem)
    if (!APART(reject_statuses, unprocessed_statuses) || !APART(confirm_statuses, reject_statuses) ||
        !APART(confirm_statuses, unprocessed_statuses))
        return false;
#undef APART
    for (size_t i = 0; i < supplier->rejected_values.count; i++)
        if (status_is_among(&supplier->confirmed_values, supplier->rejected_values.items[i]))
            return refuse(section, written(section, "rejected_values", "confirmed_values"), problem,
                          "\"%.80s\" is in both confirmed_values and rejected_values",
                          supplier->rejected_values.items[i]);
    if (supplier->status_at != NULL && supplier->confirmed_values.count == 0 &&
        supplier->confirm_statuses.count == 0) {
        refuse(section, "confirmed_values", problem,
               "confirmed_values is empty, so no order could be confirmed");
        return problem_hint(problem, "If the supplier's replies have no status, leave status_at empty.");
    }
    return true;
}

static enum body_format format_of(const char *content_type)
{
    size_t size = strcspn(content_type, "; \t"), tail = strlen("/json");

    if (size > tail && (strncasecmp(content_type + size - tail, "/json", tail) == 0 ||
                        strncasecmp(content_type + size - tail, "+json", tail) == 0))
        return BODY_JSON;
    return size == strlen(FORM_TYPE) && strncasecmp(content_type, FORM_TYPE, size) == 0 ? BODY_FORM
                                                                                        : BODY_OTHER;
}

static bool check_key(const struct supplier *supplier, const struct section *section, struct problem *problem)
{
    if (supplier->key_in_body != NULL && supplier->body_format == BODY_OTHER)
        return refuse(section, "key_in_body", problem,
                      "key_in_body needs a content_type of JSON or of a form");
    if (supplier->key_retention == 0 || supplier_sends_key(supplier))
        return true;
    refuse(section, "key_retention", problem, "key_retention is set, but no send carries the key");
    return problem_hint(problem, "Set key_header or key_in_body, or put {key} in the url or in a header.");
}

/* A template that is JSON as it stands has its placeholders within strings, where a value stays text. */
static bool check_query_body(struct supplier *supplier, struct problem *problem)
{
    if (supplier->query_url == NULL || supplier->query_method != QUERY_BY_POST)
        return problem_say(problem, "this needs a query_url and query_method = POST");

    struct json *body = json_parse(span_of(supplier->query_body), 0, problem);
    if (body == NULL)
        return problem_hint(problem, "Put each placeholder within a string, as in {\"id\": \"{order_id}\"}.");
    free(body);
    return templates_check(supplier, supplier->query_body, true, problem);
}

bool rules_complete_supplier(struct supplier *supplier, const struct section *section,
                             struct problem *problem)
{
    if (supplier->settle == 0)
        supplier->settle = FOREVER;
    if (supplier->window == 0)
        supplier->window = supplier->max_sends * (supplier->connect_timeout + supplier->read_timeout);

    if (strchr(supplier->content_type, '/') == NULL)
        return refuse(section, "content_type", problem,
                      "content_type: \"%.80s\" is not a type such as text/xml", supplier->content_type);
    if (supplier->client_key != NULL && supplier->client_cert == NULL)
        return refuse(section, "client_key", problem, "client_key needs a client_cert");
    supplier->body_format = format_of(supplier->content_type);
    if (supplier->query_body != NULL && !check_query_body(supplier, problem))
        return section_blame_value(section, "query_body", problem);
    return urls_check(supplier, section, problem) && headers_read(supplier, section, problem) &&
           check_key(supplier, section, problem) && check_window(supplier, section, problem) &&
           check_replies(supplier, section, problem) && callbacks_complete(supplier, section, problem);
}
