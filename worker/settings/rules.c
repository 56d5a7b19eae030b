#include "settings/rules.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/times.h"
#include "catalog/credential.h"
#include "settings/secret_url.h"
#include "settings/value.h"

/* Returns false, with the problem laid at the named assignment's door. */
#define refuse(section, name, problem, ...)                                                                  \
    (problem_say(problem, __VA_ARGS__), section_blame(section, name, problem))

bool host_is_loopback(struct span host)
{
    bool bracketed = host.size >= 2 && host.at[0] == '[';
    char *name = span_copy(bracketed ? (struct span){ host.at + 1, host.size - 2 } : host);
    struct in_addr four;
    struct in6_addr six;
    bool loopback = strcasecmp(name, "localhost") == 0 ||
                    (inet_pton(AF_INET, name, &four) == 1 && ntohl(four.s_addr) >> 24 == IN_LOOPBACKNET) ||
                    (inet_pton(AF_INET6, name, &six) == 1 && IN6_IS_ADDR_LOOPBACK(&six));

    free(name);
    return loopback;
}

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

/* The size of the {word} that the text begins with, or 0. */
static size_t placeholder_size(const char *text)
{
    size_t size = 1;

    while (*text == '{' && (isalnum((unsigned char)text[size]) || text[size] == '_' || text[size] == '-'))
        size++;
    return size > 1 && text[size] == '}' ? size + 1 : 0;
}

static bool check_placeholders(const char *template, bool in_clear, struct problem *problem)
{
    for (const char *at = template; (at = strchr(at, '{')) != NULL; at++) {
        struct span word = { at, placeholder_size(at) };

        if (word.size > 0 && !span_is(word, "{key}") && !span_is(word, "{order_id}") &&
            !span_is(word, "{reference}")) {
            problem_say(problem, "unknown placeholder%s%.*s", in_clear ? " " : "",
                        in_clear ? (int)word.size : 0, word.at);
            return problem_hint(problem, "The placeholders are {key}, {order_id} and {reference}.");
        }
    }
    return true;
}

/* Whether a header or a query parameter looks as if it proved who we are. */
static bool is_credential(struct span name, const char *value)
{
    return looks_like_credential(name) && placeholder_size(value) == 0;
}

static bool refuse_credential(struct problem *problem)
{
    problem_say(problem, "a credential cannot be written in clear");
    return problem_hint(problem, "Write env:NAME or file:PATH, and put the whole value there.");
}

static bool query_has_credential(const char *url)
{
    for (const char *at = strchr(url, '?'); at != NULL; at = strchr(at + 1, '&')) {
        struct span name = { at + 1, strcspn(at + 1, "=&") };

        if (name.at[name.size] == '=' && is_credential(name, name.at + name.size + 1))
            return true;
    }
    return false;
}

/* Asks libcurl, since its reading of the URL is the one that counts. Returns the host to curl_free(). */
static char *host_of(const char *url)
{
    CURLU *parsed = memory_require(curl_url());
    char *host = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    curl_url_cleanup(parsed);
    return host;
}

static bool check_url(struct supplier *supplier, const char *url, bool in_clear, struct problem *problem)
{
    bool plain = strncasecmp(url, "http://", strlen("http://")) == 0;

    if (!plain && strncasecmp(url, "https://", strlen("https://")) != 0)
        return problem_say(problem, "a URL must begin with https:// or http://");

    const char *authority = strstr(url, "//") + 2;
    size_t size = strcspn(authority, "/?#");
    if (memchr(authority, '@', size) != NULL) {
        problem_say(problem, "a URL cannot hold a user or a password");
        return problem_hint(problem, "Write header.Authorization = env:NAME instead.");
    }
    if (memchr(authority, '{', size) != NULL)
        return problem_say(problem, "a placeholder cannot stand in the host");
    if (strchr(url, '#') != NULL)
        return problem_say(problem, "what follows \"#\" in a URL would never be sent");
    for (const char *at = url; (at = strpbrk(at, "{}")) != NULL; at += placeholder_size(at))
        if (placeholder_size(at) == 0)
            return problem_say(problem, "a brace in the URL is not part of a placeholder");
    if (!check_placeholders(url, in_clear, problem))
        return false;
    if (in_clear && query_has_credential(url))
        return refuse_credential(problem);

    for (size_t i = 0; i < size; i++) {
        if (!isascii(authority[i])) {
            problem_say(problem, "the host's name is not ASCII");
            return problem_hint(problem, "Write it in its xn-- form.");
        }
    }

    char *host = size > 0 ? host_of(url) : NULL;
    if (host == NULL)
        return problem_say(problem, "not a valid URL");

    bool loopback = host_is_loopback(span_of(host));
    curl_free(host);
    supplier->loopback &= loopback;
    if (loopback || !plain || supplier->allow_plain_http)
        return true;
    problem_say(problem, "plain HTTP is for loopback only");
    return problem_hint(problem, "Use https://, or set allow_plain_http = yes on a network that you trust.");
}

static bool check_urls(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    const char *const names[] = { "url", "query_url", "precheck_url" };
    const char *const urls[] = { supplier->url, supplier->query_url, supplier->precheck_url };

    supplier->loopback = true;
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        if (urls[i] == NULL)
            continue;

        bool in_clear = !secret_is_reference(section_assignment(section, names[i])->value);
        if (!check_url(supplier, urls[i], in_clear, problem))
            return section_blame_value(section, names[i], problem);
        if (!in_clear)
            secret_url_add_parts(&supplier->secret_url_parts, urls[i]);
    }
    return true;
}

static bool check_header_name(const struct supplier *supplier, const char *name, struct problem *problem)
{
    static const char *const ours[] = { "Connection",
                                        "Content-Length",
                                        "Content-Type",
                                        "Expect",
                                        "Host",
                                        "Idempotency-Key",
                                        "TE",
                                        "Trailer",
                                        "Transfer-Encoding",
                                        "Upgrade",
                                        "webhook-id",
                                        "webhook-signature",
                                        "webhook-timestamp" };

    if (!name_is_safe(name, "!#$%&'*+^`|~"))
        return problem_say(problem, "not a valid name for a header");
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (strcasecmp(name, ours[i]) == 0) {
            problem_say(problem, "taskwell decides this header itself");
            return problem_hint(problem,
                                strcasecmp(name, "Content-Type") ? NULL : "Set content_type instead.");
        }
    }
    for (size_t i = 0; i < supplier->header_count; i++)
        if (strcasecmp(name, supplier->headers[i].name) == 0)
            return problem_say(problem, "this header was already given");
    return true;
}

static bool read_header(struct supplier *supplier, const struct assignment *assignment,
                        struct problem *problem)
{
    const char *name = assignment->name + strlen(HEADER_PREFIX);
    const char *value = assignment->value;

    if (!check_header_name(supplier, name, problem))
        return false;
    supplier->headers =
        memory_resize(supplier->headers, supplier->header_count + 1, sizeof *supplier->headers);

    struct header *header = &supplier->headers[supplier->header_count++];
    *header = (struct header){ .name = string_copy(name) };
    if (secret_is_reference(value))
        return (header->secret = value_open_secret(value, assignment->folder, problem)) != NULL;
    if (*value == '\0')
        return problem_say(problem, "a value is required");
    if (is_credential(span_of(name), value) || strncasecmp(value, "Bearer ", strlen("Bearer ")) == 0)
        return refuse_credential(problem);
    header->text = string_copy(value);
    return check_placeholders(value, true, problem);
}

static bool read_headers(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    for (const struct assignment *assignment = section->assignments;
         assignment < section->assignments + section->count; assignment++)
        if (string_after(assignment->name, HEADER_PREFIX) != NULL &&
            !read_header(supplier, assignment, problem))
            return section_blame_value(section, assignment->name, problem);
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

/* No reply may mean two things, and some reply must confirm. */
static bool check_replies(const struct supplier *supplier, const struct section *section,
                          struct problem *problem)
{
    for (size_t i = 0; i < supplier->reject_statuses.count; i++)
        if (numbers_have(&supplier->unprocessed_statuses, supplier->reject_statuses.items[i]))
            return refuse(section, written(section, "reject_statuses", "unprocessed_statuses"), problem,
                          "status %d is in both reject_statuses and unprocessed_statuses",
                          (int)supplier->reject_statuses.items[i]);
    for (size_t i = 0; i < supplier->rejected_values.count; i++)
        if (words_have(&supplier->confirmed_values, span_of(supplier->rejected_values.items[i])))
            return refuse(section, written(section, "rejected_values", "confirmed_values"), problem,
                          "\"%.80s\" is in both confirmed_values and rejected_values",
                          supplier->rejected_values.items[i]);
    if (supplier->status_at != NULL && supplier->confirmed_values.count == 0) {
        refuse(section, "confirmed_values", problem,
               "confirmed_values is empty, so no order could be confirmed");
        return problem_hint(problem, "If the supplier's replies have no status, leave status_at empty.");
    }
    return true;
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
    return check_urls(supplier, section, problem) && read_headers(supplier, section, problem) &&
           check_window(supplier, section, problem) && check_replies(supplier, section, problem);
}
