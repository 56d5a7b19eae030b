#include "task/delivery/terms.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "catalog/credential.h"
#include "catalog/template.h"
#include "task/delivery/digest.h"

/* A credential may be rotated, and must not be guessed from a digest. */
static void add_without_credentials(struct buffer *out, const char *url)
{
    struct span query = span_of(url), place = span_cut(&query, '?');

    buffer_add_span(out, place);
    while (query.at != NULL) {
        struct span parameter = span_cut(&query, '&'), value = parameter, name = span_cut(&value, '=');

        if (!looks_like_credential(name) || memchr(parameter.at, '{', parameter.size) != NULL) {
            buffer_add_char(out, '&');
            buffer_add_span(out, parameter);
        }
    }
}

/* The header that carries the key and follows `last` by name, so that their order in the file is no term. */
static const struct header *next_key_header(const struct supplier *supplier, const struct header *last)
{
    const struct header *next = NULL;

    for (size_t i = 0; i < supplier->header_count; i++) {
        const struct header *header = &supplier->headers[i];

        if (template_has_key(header->text) && (last == NULL || strcasecmp(header->name, last->name) > 0) &&
            (next == NULL || strcasecmp(header->name, next->name) < 0))
            next = header;
    }
    return next;
}

static void add_lower_case(struct buffer *out, const char *name)
{
    for (const char *at = name; *at != '\0'; at++)
        buffer_add_char(out, (char)tolower((unsigned char)*at));
}

/* Adds nothing for a default, so that a new setting leaves the terms of stored doubt as they are. */
static void add_key_way(struct buffer *out, const struct supplier *supplier)
{
    for (const struct header *header = NULL; (header = next_key_header(supplier, header)) != NULL;) {
        add_lower_case(out, header->name);
        buffer_printf(out, ": %s\n", header->text);
    }
    if (supplier->key_header == NULL) {
        buffer_printf(out, "no key_header%s\n", supplier->signing.count > 0 ? " but webhook-id" : "");
    } else if (strcasecmp(supplier->key_header, USUAL_KEY_HEADER) != 0) {
        add_lower_case(out, supplier->key_header);
        buffer_add_string(out, " is key_header\n");
    }
    if (supplier->key_in_body != NULL)
        buffer_printf(out, "key_in_body %s\n", supplier->key_in_body);
}

struct terms terms_of(const struct supplier *supplier)
{
    struct terms terms = { .webhook = supplier->contract == CONTRACT_WEBHOOK,
                           .uuid = supplier->key_format == KEY_AS_UUID,
                           .key_retention = supplier->key_retention,
                           .settle = supplier->settle < FOREVER ? supplier->settle : 0 };
    struct buffer text = { 0 };

    add_without_credentials(&text, supplier->url);
    digest_text(terms.url, buffer_span(&text));
    buffer_truncate(&text, 0);
    add_key_way(&text, supplier);
    if (text.size > 0)
        digest_text(terms.key_way, buffer_span(&text));
    buffer_free(&text);
    return terms;
}

struct terms terms_of_format_1(const struct supplier *supplier)
{
    struct supplier then = *supplier;

    then.key_header = (char[]){ USUAL_KEY_HEADER };
    then.key_format = KEY_AS_HEX;
    then.key_in_body = NULL;
    return terms_of(&then);
}

bool terms_differ(const struct terms *kept, const struct supplier *supplier)
{
    struct terms today = terms_of(supplier);

    return kept->webhook != today.webhook || kept->uuid != today.uuid || strcmp(kept->url, today.url) != 0 ||
           strcmp(kept->key_way, today.key_way) != 0;
}

void terms_of_query(char digits[static KEY_DIGITS + 1], const struct supplier *supplier)
{
    struct buffer text = { 0 };

    add_without_credentials(&text, supplier->query_url);
    buffer_printf(&text, " %s", supplier->query_at ? supplier->query_at : "");
    if (supplier->query_method == QUERY_BY_POST)
        buffer_printf(&text, " POST %s", supplier->query_body ? supplier->query_body : "");
    digest_text(digits, buffer_span(&text));
    buffer_free(&text);
}
