#include "task/delivery/shown.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json_mend.h"
#include "base/utf8.h"

static const struct json *value_at(const struct json *root, const char *pointer)
{
    const struct json *value = pointer ? json_pointer(root, pointer) : NULL;

    return value != NULL && value->type != JSON_NULL ? value : NULL;
}

struct shown shown_in(const struct supplier *supplier, const char *order_at, struct span body)
{
    struct problem ignored;
    struct span text = utf8_without_bom(body);
    struct shown shown = { .root = json_parse(text, JSON_MAX_DEPTH, &ignored) };

    if (shown.root == NULL) {
        json_mend(&shown.mended, text);
        shown.root = json_parse(buffer_span(&shown.mended), JSON_MAX_DEPTH, &ignored);
    }
    shown.order = order_at ? value_at(shown.root, order_at) : shown.root;
    shown.order_id = value_at(shown.order, supplier->order_id_at);
    shown.key = value_at(shown.order, supplier->key_at);
    shown.reference = value_at(shown.order, supplier->reference_at);
    shown.status = value_at(shown.order, supplier->status_at);
    return shown;
}

void shown_free(struct shown *shown)
{
    free(shown->root);
    buffer_free(&shown->mended);
}

char *shown_text(const struct json *value)
{
    if (value == NULL || value->type == JSON_ARRAY || value->type == JSON_OBJECT)
        return NULL;
    return value->type == JSON_STRING ? json_text(value) : span_copy(value->raw);
}

static bool shows(const struct json *value, const char *text)
{
    if (value == NULL || text == NULL)
        return false;
    return value->type == JSON_NUMBER ? span_is(value->raw, text) : json_is_text(value, text);
}

bool shown_has_other_key(const struct shown *shown, const char *key)
{
    if (shown->key == NULL || shows(shown->key, key))
        return false;

    /* A supplier that parses a UUID may write it back in capitals. */
    char *text = strchr(key, '-') != NULL ? json_text(shown->key) : NULL;
    bool is_ours = text != NULL && strcasecmp(text, key) == 0;

    free(text);
    return !is_ours;
}

bool shown_has_other_order_id(const struct shown *shown, const char *order_id)
{
    return shown->order_id != NULL && !shows(shown->order_id, order_id);
}

bool shown_is_order(const struct supplier *supplier, const struct shown *shown, const char *key,
                    const char *order_id)
{
    if (shown_has_other_key(shown, key))
        return false;
    return supplier->order_id_at == NULL ? shown->key != NULL : shows(shown->order_id, order_id);
}

static bool is_index(const char *token)
{
    size_t digits = strspn(token, "0123456789");

    return digits > 0 && token[digits] == '\0' && (token[0] != '0' || digits == 1);
}

bool shown_has_nothing_at(const struct shown *shown, const char *pointer)
{
    const struct json *value = json_pointer(shown->root, pointer);

    if (value != NULL)
        return value->type == JSON_NULL;

    char *path = string_copy(pointer), *cut = NULL;
    while (value == NULL && (cut = strrchr(path, '/')) != NULL) {
        *cut = '\0';
        value = json_pointer(shown->root, path);
    }
    bool is_too_short = value != NULL && value->type == JSON_ARRAY && is_index(cut + 1);
    free(path);
    return is_too_short;
}
