#include "catalog/supplier.h"

#include <stdlib.h>
#include <strings.h>

#include "base/base64.h"
#include "base/memory.h"
#include "base/percent.h"
#include "catalog/template.h"

const char *const contract_names[] = { "order", "webhook", NULL };
const char *const method_names[] = { "POST", "PUT", "PATCH", "DELETE", NULL };
const char *const query_method_names[] = { "GET", "POST", NULL };
const char *const key_format_names[] = { "hex", "uuid", NULL };

void secrets_add(struct secrets *secrets, struct secret *secret)
{
    secrets->items = memory_resize(secrets->items, secrets->count + 1, sizeof(struct secret *));
    secrets->items[secrets->count++] = secret;
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->count; i++)
        secret_free(secrets->items[i]);
    free(secrets->items);
}

struct header *supplier_add_header(struct supplier *supplier, char *name)
{
    supplier->headers =
        memory_resize(supplier->headers, supplier->header_count + 1, sizeof *supplier->headers);

    struct header *header = &supplier->headers[supplier->header_count++];
    *header = (struct header){ 0 };
    header->name = name;
    return header;
}

void supplier_free_headers(struct supplier *supplier)
{
    for (size_t i = 0; i < supplier->header_count; i++) {
        free(supplier->headers[i].name);
        free(supplier->headers[i].text);
        secret_free(supplier->headers[i].secret);
    }
    free(supplier->headers);
}

bool supplier_sets_header(const struct supplier *supplier, const char *name)
{
    for (size_t i = 0; i < supplier->header_count; i++)
        if (strcasecmp(supplier->headers[i].name, name) == 0)
            return true;
    return false;
}

bool supplier_sends_key(const struct supplier *supplier)
{
    bool sends = supplier->key_header != NULL || supplier->key_in_body != NULL ||
                 supplier->signing.count > 0 || template_has_key(supplier->url);

    for (size_t i = 0; i < supplier->header_count; i++)
        sends |= template_has_key(supplier->headers[i].text);
    return sends;
}

bool status_is_among(const struct words *values, const char *status)
{
    for (size_t i = 0; status != NULL && i < values->count; i++)
        if (strcasecmp(values->items[i], status) == 0)
            return true;
    return false;
}

static bool fits_as_it_is(unsigned char byte)
{
    (void)byte;
    return true;
}

void supplier_add_login(struct buffer *out, const struct supplier *supplier)
{
    bool is_client = supplier->oauth_token_url != NULL;
    const struct secret *password = is_client ? supplier->oauth_client_secret : supplier->basic_password;
    fits_fn *fits = is_client ? fits_url : fits_as_it_is; /* RFC 6749 section 2.3.1 */
    struct buffer login = { 0 };

    percent_encode(&login, is_client ? supplier->oauth_client_id : supplier->basic_user, fits);
    buffer_add_char(&login, ':');
    percent_encode(&login, password ? secret_value(password) : "", fits);
    base64_add(out, buffer_span(&login));
    buffer_free(&login);
}
