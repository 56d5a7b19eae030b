#include "settings/endpoint.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json_body.h"
#include "base/memory.h"
#include "base/times.h"
#include "base/utf8.h"
#include "catalog/seal.h"
#include "settings/headers.h"
#include "settings/urls.h"
#include "settings/value.h"

#define INVALID(problem, ...) problem_set(problem, 400, "invalid_request", __VA_ARGS__)
#define USUAL_OVERLAP DAY
#define USUAL_DISABLE_AFTER (5 * DAY)

enum {
    MAX_BODY = 64 << 10,
    MAX_URL = 2000,
    MAX_WORD = 200, /* an account, a pattern or a secret */
    MAX_LIST = 100,
    MAX_HEADERS = 32,
    MAX_HEADER_VALUE = 4096,
    MAX_HEADERS_SIZE = 8 << 10,
    MAX_HEADERS_MARKS = 400,
    SHORTEST_SECRET = 16,
    USUAL_MAX_CONCURRENT = 16,
};

struct json *endpoint_body_parse(struct span body, const char *const names[], struct problem *problem)
{
    return json_body_parse(body, MAX_BODY, names, problem);
}

/* Makes a 400 of what a check for the settings file has said. */
static bool blame(const char *field, struct problem *problem)
{
    struct problem cause = *problem;

    return INVALID(problem, "field \"%s\": %s", field, cause.detail);
}

/* To free, or NULL. */
static char *read_line(const struct json *value, const char *field, size_t longest, struct problem *problem)
{
    char *text = json_text(value);
    struct span line = span_of(text);

    if (text != NULL && line.size <= longest && !utf8_is_blank(line) && !utf8_has_control(line))
        return text;
    INVALID(problem, "field \"%s\" takes text of 1 to %zu bytes, without control characters", field, longest);
    seal_forget(text);
    return NULL;
}

/* Reads a string or a number as a supplier's setting of that type is read. */
static bool read_as(const struct setting *setting, const struct json *value, void *result,
                    struct problem *problem)
{
    struct setting alone = *setting;
    char *text = value->type == JSON_STRING ? json_text(value) : span_copy(value->raw);

    alone.offset = 0;
    alone.required = true;

    bool valid = text != NULL ? value_read(&alone, &(struct assignment){ .value = text }, result, problem)
                              : problem_say(problem, "it holds \\u0000");
    free(text);
    return valid || blame(setting->name, problem);
}

static bool read_duration(const struct json *value, const char *field, usec least, usec most, usec *duration,
                          struct problem *problem)
{
    struct setting setting = { .name = field, .type = SETTING_DURATION, .min = least, .max = most };

    return value == NULL || read_as(&setting, value, duration, problem);
}

static void add_duration(struct buffer *out, usec duration)
{
    buffer_add_char(out, '"');
    duration_write(out, duration);
    buffer_add_char(out, '"');
}

static bool check_address(const struct guard *guard, const char *url, struct problem *problem)
{
    char *host = url_host(url);
    struct address address;
    bool is_allowed =
        !address_parse(span_of(host), &address) || guard_allows(guard, &address, !url_is_plain(url));

    if (!is_allowed) {
        INVALID(problem, "field \"url\": an endpoint cannot be at the address %s%s", host,
                guard_allows(guard, &address, true) ? " without HTTPS" : "");
        problem_hint(problem, guard->loopback_only
                                  ? "Without a [tenant] section, endpoints are on loopback only."
                                  : "It needs HTTPS at a public address, or to be in endpoint_networks.");
    }
    curl_free(host);
    return is_allowed;
}

static bool read_url(struct buffer *out, const struct json *value, const struct guard *guard,
                     struct problem *problem)
{
    if (value == NULL)
        return INVALID(problem, "field \"url\" is required");

    char *typed = read_line(value, "url", MAX_URL, problem);
    char *url = typed ? span_copy(span_trim(span_of(typed))) : NULL;
    bool valid = url != NULL && (url_check_form(url, problem) || blame("url", problem)) &&
                 check_address(guard, url, problem);

    json_put_text(out, "url", url);
    free(typed);
    free(url);
    return valid;
}

static void open_list(struct buffer *out, const char *name)
{
    json_add_name(out, name);
    buffer_add_char(out, '[');
}

static struct buffer *next_item(struct buffer *out)
{
    if (out->bytes[out->size - 1] != '[')
        buffer_add_char(out, ',');
    return out;
}

static bool check_list(const struct json *value, const char *field, struct problem *problem)
{
    return value == NULL || (value->type == JSON_ARRAY && value->extent - 1 <= MAX_LIST) ||
           INVALID(problem, "field \"%s\" must be a list of up to %d items", field, MAX_LIST);
}

static bool read_events(struct buffer *out, const struct json *value, struct words *events,
                        struct problem *problem)
{
    if (!check_list(value, "events", problem))
        return false;
    if (value == NULL)
        words_add(events, span_of("*"));
    JSON_EACH (item, value) {
        char *pattern = read_line(item, "events", MAX_WORD, problem);

        if (pattern == NULL)
            return false;
        words_add(events, span_of(pattern));
        free(pattern);
    }
    open_list(out, "events");
    for (size_t i = 0; i < events->count; i++)
        json_add_string(next_item(out), span_of(events->items[i]));
    buffer_add_char(out, ']');
    return true;
}

static bool read_header(struct supplier *so_far, const struct json *member, struct problem *problem)
{
    char *name = json_name(member);
    char *value = read_line(member, "headers", MAX_HEADER_VALUE, problem);
    bool valid = value != NULL;

    if (valid && !headers_check_name(so_far, name ? name : "", problem)) {
        struct problem cause = *problem;

        valid = INVALID(problem, "in field \"headers\", %.*s: %s", quoted_size(member->name), member->name.at,
                        cause.detail);
    }
    supplier_add_header(so_far, name);
    seal_forget(value);
    return valid;
}

/* Each piece of a value is sought in every reply, to be blanked there. */
static bool check_headers_size(struct span headers, struct problem *problem)
{
    size_t marks = 0;

    for (size_t i = 0; i < headers.size; i++)
        marks += !isalnum((unsigned char)headers.at[i]) && strchr("-_.+/", headers.at[i]) == NULL;
    return (headers.size <= MAX_HEADERS_SIZE && marks <= MAX_HEADERS_MARKS) ||
           INVALID(problem, "field \"headers\" is over 8 KiB, or has over %d spaces and separators",
                   MAX_HEADERS_MARKS);
}

static bool read_headers(struct buffer *out, const struct json *value, const struct supplier *presets,
                         char **headers, struct problem *problem)
{
    struct supplier so_far = { .key_header = presets->key_header };
    bool valid = value == NULL || (value->type == JSON_OBJECT && value->extent - 1 <= MAX_HEADERS) ||
                 INVALID(problem, "field \"headers\" must be an object of up to %d strings", MAX_HEADERS);

    valid = valid && (value == NULL || check_headers_size(value->raw, problem));
    open_list(out, "header_names");
    JSON_EACH (member, value)
        if ((valid = valid && read_header(&so_far, member, problem)))
            buffer_add_span(next_item(out), member->name);
    buffer_add_char(out, ']');
    *headers = valid && so_far.header_count > 0 ? span_copy(value->raw) : NULL;
    supplier_free_headers(&so_far);
    return valid;
}

static bool read_limits(struct buffer *out, const struct json *root, usec *spacing, struct problem *problem)
{
    const struct json *rate = json_given(root, "rate"), *limit = json_given(root, "max_concurrent");
    int64_t most = USUAL_MAX_CONCURRENT;

    if ((rate != NULL && !read_as(setting_named(SECTION_SUPPLIER, "rate"), rate, spacing, problem)) ||
        (limit != NULL && !read_as(setting_named(SECTION_SUPPLIER, "max_concurrent"), limit, &most, problem)))
        return false;
    if (rate != NULL) {
        json_add_name(out, "rate");
        buffer_add_span(out, rate->raw);
    }
    json_put_integer(out, "max_concurrent", most);
    return true;
}

static bool read_retry_schedule(struct buffer *out, const struct json *value, const struct numbers *usual,
                                struct problem *problem)
{
    if (!check_list(value, "retry_schedule", problem))
        return false;
    open_list(out, "retry_schedule");
    for (size_t i = 0; value == NULL && i < usual->count; i++)
        add_duration(next_item(out), usual->items[i]);
    JSON_EACH (item, value) {
        usec wait = 0;

        if (!read_duration(item, "retry_schedule", 0, 365 * DAY, &wait, problem))
            return false;
        add_duration(next_item(out), wait);
    }
    buffer_add_char(out, ']');
    return true;
}

/* What is base64 is decoded before it signs, so its padding adds nothing. */
static bool has_sound_key(const char *secret)
{
    const char *after_prefix = string_after(secret, "whsec_"), *key = after_prefix ? after_prefix : secret;
    size_t digits = 0;

    while (isalnum((unsigned char)key[digits]) || key[digits] == '+' || key[digits] == '/')
        digits++;
    return key[digits + strspn(key + digits, "=")] == '\0' ? digits >= SHORTEST_SECRET : after_prefix == NULL;
}

static char *read_secret(const struct json *value, struct problem *problem)
{
    char *secret = value ? json_text(value) : seal_new_secret("whsec_");
    size_t size = 0;

    while (secret != NULL && isgraph((unsigned char)secret[size]))
        size++;
    if (size >= SHORTEST_SECRET && size <= MAX_WORD && secret[size] == '\0' && has_sound_key(secret))
        return secret;
    INVALID(problem,
            "field \"secret\" must be %d to %d ASCII characters without spaces, and base64 after \"whsec_\"",
            SHORTEST_SECRET, MAX_WORD);
    problem_hint(problem, "Write whsec_ and random bytes in base64, or leave it out to have one made.");
    seal_forget(secret);
    return NULL;
}

bool endpoint_settings_read(struct endpoint_settings *settings, const struct catalog *catalog,
                            struct span body, struct problem *problem)
{
    static const char *const names[] = { "url",           "account", "events",         "headers",
                                         "secret",        "rate",    "max_concurrent", "retry_schedule",
                                         "disable_after", NULL };
    const struct supplier *presets = &catalog->endpoint_presets;
    struct json *root = endpoint_body_parse(body, names, problem);
    const struct json *account = json_given(root, "account");
    struct buffer out = { 0 };

    *settings = (struct endpoint_settings){ .disable_after = USUAL_DISABLE_AFTER };
    buffer_add_char(&out, '{');

    bool valid =
        root != NULL && read_url(&out, json_given(root, "url"), &catalog->guard, problem) &&
        (account == NULL || (settings->account = read_line(account, "account", MAX_WORD, problem))) &&
        read_events(&out, json_given(root, "events"), &settings->events, problem) &&
        read_headers(&out, json_given(root, "headers"), presets, &settings->headers, problem) &&
        read_limits(&out, root, &settings->spacing, problem) &&
        read_retry_schedule(&out, json_given(root, "retry_schedule"), &presets->retry_schedule, problem) &&
        read_duration(json_given(root, "disable_after"), "disable_after", MILLISECOND, FOREVER,
                      &settings->disable_after, problem) &&
        (settings->secret = read_secret(json_given(root, "secret"), problem)) != NULL;

    json_add_name(&out, "disable_after");
    add_duration(&out, settings->disable_after);
    buffer_add_char(&out, '}');
    settings->definition = buffer_take(&out);
    free(root);
    return valid;
}

void endpoint_settings_free(struct endpoint_settings *settings)
{
    free(settings->definition);
    free(settings->account);
    words_free(&settings->events);
    seal_forget(settings->secret);
    seal_forget(settings->headers);
}

char *endpoint_rotation_read(struct span body, usec *overlap, struct problem *problem)
{
    struct json *root =
        endpoint_body_parse(body, (const char *const[]){ "secret", "overlap", NULL }, problem);
    char *secret = NULL;

    *overlap = USUAL_OVERLAP;
    if (root != NULL && read_duration(json_given(root, "overlap"), "overlap", 0, 365 * DAY, overlap, problem))
        secret = read_secret(json_given(root, "secret"), problem);
    free(root);
    return secret;
}
