#include "task/delivery/body.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/percent.h"

/* The bytes of the payload that the key replaces, or the absent span. */
static struct span place_for_key(const char *pointer, struct span payload)
{
    struct problem ignored;
    struct json *root = json_parse(payload, json_pointer_depth(pointer), &ignored);
    const struct json *value = json_pointer_alone(root, pointer);
    struct span place = value != NULL ? value->raw : (struct span){ 0 };

    free(root);
    return place;
}

bool body_has_place_for_key(const struct supplier *supplier, struct span payload)
{
    return supplier->key_in_body == NULL || place_for_key(supplier->key_in_body, payload).at != NULL;
}

static struct span with_key(const char *pointer, struct span payload, const char *key, struct buffer *out)
{
    struct span place = place_for_key(pointer, payload);

    if (place.at == NULL)
        return payload;

    size_t before = (size_t)(place.at - payload.at);
    buffer_add(out, payload.at, before);
    json_add_string(out, span_of(key));
    buffer_add_span(out, span_after(payload, before + place.size));
    return buffer_span(out);
}

/* To free. NULL for any other payload. */
static struct json *parse_flat_object(struct span payload)
{
    struct problem ignored;
    struct json *root = payload.at[0] == '{' ? json_parse(payload, 1, &ignored) : NULL;

    JSON_EACH (member, root) {
        if (member->type == JSON_ARRAY || member->type == JSON_OBJECT) {
            free(root);
            return NULL;
        }
    }
    return root;
}

bool body_fits_type(const struct supplier *supplier, struct span payload)
{
    if (supplier->body_format == BODY_JSON || payload.size == 0 || payload.at[0] == '"')
        return true;

    struct json *object = supplier->body_format == BODY_FORM ? parse_flat_object(payload) : NULL;
    bool is_flat = object != NULL;

    free(object);
    return is_flat;
}

static void add_form_text(struct buffer *out, struct span text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (text.at[i] == ' ' || text.at[i] == '\0')
            buffer_add_string(out, text.at[i] == ' ' ? "+" : "%00");
        else
            percent_encode(out, (const char[]){ text.at[i], '\0' }, fits_url);
    }
}

void form_add(struct buffer *out, struct span name, struct span value)
{
    if (out->size > 0)
        buffer_add_char(out, '&');
    add_form_text(out, name);
    buffer_add_char(out, '=');
    add_form_text(out, value);
}

static struct span decoded(struct span quoted, struct buffer *scratch)
{
    buffer_truncate(scratch, 0);
    json_decode(scratch, quoted);
    return buffer_span(scratch);
}

static struct buffer form_of(const struct json *object)
{
    struct buffer form = { 0 }, name = { 0 }, value = { 0 };

    JSON_EACH (member, object)
        if (member->type != JSON_NULL)
            form_add(&form, decoded(member->name, &name),
                     member->type == JSON_STRING ? decoded(member->raw, &value) : member->raw);
    buffer_free(&name);
    buffer_free(&value);
    return form;
}

struct span body_of(const struct supplier *supplier, struct span payload, const char *key,
                    struct buffer *scratch)
{
    if (payload.size == 0)
        return span_of("");
    if (supplier->body_format != BODY_JSON && payload.at[0] == '"')
        return decoded(payload, scratch);
    if (supplier->key_in_body != NULL)
        payload = with_key(supplier->key_in_body, payload, key, scratch);

    struct json *object = supplier->body_format == BODY_FORM ? parse_flat_object(payload) : NULL;
    if (object == NULL)
        return payload;

    struct buffer form = form_of(object);
    free(object);
    buffer_free(scratch);
    *scratch = form;
    return buffer_span(scratch);
}
