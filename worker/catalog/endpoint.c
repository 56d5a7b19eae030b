#include "catalog/endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/percent.h"
#include "base/times.h"
#include "catalog/seal.h"
#include "catalog/template.h"

void endpoint_write(struct buffer *out, const struct endpoint_row *row)
{
    static const char *const states[] = { "enabled", "paused", "disabled" };

    json_put_text(out, "name", row->name);
    json_put_text(out, "uid", row->uid);
    json_put_text(out, "account", row->account);
    buffer_add_char(out, ',');
    buffer_add(out, row->definition + 1, strlen(row->definition) - 2);
    json_put_text(out, "state", states[row->state]);
    json_put_text(out, "disabled_reason", row->disabled_reason);
    json_put_moment(out, "disabled_at", row->disabled_at);
    json_put_moment(out, "failing_since", row->failing_since);
    if (row->last_failure != NULL) {
        json_add_name(out, "last_failure");
        buffer_add_char(out, '{');
        json_put_moment(out, "at", row->last_failure_at);
        json_put_text(out, "reason", row->last_failure);
        buffer_add_char(out, '}');
    }
    json_put_moment(out, "created_at", row->created_at);
    json_put_moment(out, "updated_at", row->updated_at);
}

bool endpoint_name_is_valid(struct span name)
{
    return name.size <= ENDPOINT_MAX_NAME && placeholder_name_is_valid(name) && !span_is(name, ".") &&
           !span_is(name, "..");
}

static bool stays_in_url(unsigned char byte)
{
    return byte != '{' && byte != '}' && byte < 0x80;
}

static void read_definition(struct supplier *supplier, const char *text)
{
    struct problem ignored;
    struct json *definition = json_parse(span_of(text), 2, &ignored);
    char *url = json_text(json_member(definition, "url"));
    struct buffer plain = { 0 };

    percent_encode(&plain, url, stays_in_url); /* A supplier's URL is a template, and this is none. */
    supplier->url = buffer_take(&plain);
    json_integer(json_member(definition, "max_concurrent"), &supplier->max_concurrent);
    JSON_EACH (item, json_member(definition, "retry_schedule")) {
        usec wait = 0;

        duration_parse((struct span){ item->raw.at + 1, item->raw.size - 2 }, &wait);
        numbers_add(&supplier->retry_schedule, wait);
    }
    free(url);
    free(definition);
}

static bool add_signing_secret(struct supplier *supplier, const struct seal *seal, struct span sealed)
{
    char *clear = seal_open(seal, sealed);
    bool opened = clear != NULL;

    if (opened)
        secrets_add(&supplier->signing, secret_holding(clear));
    seal_forget(clear);
    return opened;
}

static bool add_headers(struct supplier *supplier, const struct seal *seal, const char *sealed)
{
    struct problem ignored;
    char *clear = seal_open(seal, span_of(sealed));
    struct json *headers = clear ? json_parse(span_of(clear), 1, &ignored) : NULL;
    bool opened = headers != NULL;

    JSON_EACH (member, headers) {
        char *value = json_text(member);

        supplier_add_header(supplier, json_name(member))->secret = secret_holding(value);
        seal_forget(value);
    }
    free(headers);
    seal_forget(clear);
    return opened;
}

/* An old secret whose key is lost must not spoil the rotation that repairs the endpoint. */
static bool open_secrets(struct supplier *supplier, const struct seal *seal, const struct endpoint_row *row)
{
    if (!add_signing_secret(supplier, seal, span_of(row->secret)))
        return false;
    for (struct span rest = span_of(row->old_secrets); rest.at != NULL;)
        add_signing_secret(supplier, seal, span_cut(&rest, ' '));
    return row->headers == NULL || add_headers(supplier, seal, row->headers);
}

struct endpoint *endpoint_new(const struct catalog *catalog, const struct endpoint_row *row, usec now)
{
    struct endpoint *endpoint = memory_new(1, sizeof *endpoint);
    struct supplier *supplier = &endpoint->supplier;

    *endpoint = (struct endpoint){
        .holders = 1, .state = ENDPOINT_DELETED, .good_until = FOREVER, .supplier = catalog->endpoint_presets
    };
    supplier->name = supplier->url = NULL;
    supplier->retry_schedule = (struct numbers){ 0 };
    if (row == NULL)
        return endpoint;

    endpoint->state = row->state;
    endpoint->uid = string_copy(row->uid);
    endpoint->revision = row->revision;
    endpoint->epoch = row->epoch;
    if (row->state != ENDPOINT_ENABLED)
        return endpoint;

    supplier->name = string_copy(row->name);
    supplier->spacing = row->spacing;
    read_definition(supplier, row->definition);
    if (row->old_secret_lasts != 0)
        endpoint->good_until = now + row->old_secret_lasts;
    if (!open_secrets(supplier, &(struct seal){ &catalog->secrets_keys, row->tenant, row->name }, row))
        endpoint->state = ENDPOINT_UNREADABLE;
    return endpoint;
}

struct endpoint *endpoint_hold(struct endpoint *endpoint)
{
    endpoint->holders++;
    return endpoint;
}

void endpoint_release(struct endpoint *endpoint)
{
    if (endpoint == NULL || --endpoint->holders > 0)
        return;
    supplier_free_headers(&endpoint->supplier);
    secrets_free(&endpoint->supplier.signing);
    free(endpoint->supplier.retry_schedule.items);
    free(endpoint->supplier.name);
    free(endpoint->supplier.url);
    free(endpoint->uid);
    free(endpoint);
}
