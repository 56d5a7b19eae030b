#include "task/delivery/digest.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/memory.h"

/* Hashes the parts with a NUL between them. Only the last may hold one, so no two lists hash alike. */
static void hash(char digits[static KEY_DIGITS + 1], const struct span *parts, size_t count)
{
    /* Looking the algorithm up costs more than hashing an order, so it is done once. */
    static EVP_MD *sha256;
    static EVP_MD_CTX *context;
    unsigned char sum[EVP_MAX_MD_SIZE];
    struct buffer hex = { 0 };

    if (sha256 == NULL) {
        sha256 = memory_require(EVP_MD_fetch(NULL, "SHA256", NULL));
        context = memory_require(EVP_MD_CTX_new());
    }
    bool ok = EVP_DigestInit_ex2(context, sha256, NULL);
    for (size_t i = 0; i < count; i++)
        ok = ok && (i == 0 || EVP_DigestUpdate(context, "", 1)) &&
             EVP_DigestUpdate(context, parts[i].at, parts[i].size);
    if (!ok || !EVP_DigestFinal_ex(context, sum, NULL))
        abort();

    buffer_add_hex(&hex, sum, KEY_DIGITS / 2);
    memcpy(digits, hex.bytes, KEY_DIGITS + 1);
    buffer_free(&hex);
}

void digest_key(char key[static KEY_DIGITS + 1], const struct task *task)
{
    if (task->key != NULL) {
        *stpncpy(key, task->key, KEY_DIGITS) = '\0';
        return;
    }

    /* A notification has its payload only while it runs. */
    struct span payload = task->relation == RELATION_NOTICE ? span_of(NULL) : task->draft.payload;
    struct span parts[] = { span_of(task->tenant), span_of(task->id), span_of(task->draft.to), payload };

    hash(key, parts, COUNT_OF(parts));
}

void digest_next_key(char key[static KEY_DIGITS + 1], const struct task *task)
{
    char old[KEY_DIGITS + 1];

    digest_key(old, task);
    digest_text(key, span_of(old));
}

void digest_text(char digits[static KEY_DIGITS + 1], struct span text)
{
    hash(digits, &text, 1);
}

void digest_request(char digits[static KEY_DIGITS + 1], const struct supplier *supplier, struct span payload)
{
    struct buffer scratch = { 0 };

    digest_text(digits, request_body(supplier, payload, &scratch));
    buffer_free(&scratch);
}

bool request_is_json(const struct supplier *supplier)
{
    const char *type = supplier->content_type;
    size_t size = strcspn(type, "; \t"), tail = strlen("/json");

    return size > tail && (strncasecmp(type + size - tail, "/json", tail) == 0 ||
                           strncasecmp(type + size - tail, "+json", tail) == 0);
}

struct span request_body(const struct supplier *supplier, struct span payload, struct buffer *scratch)
{
    if (payload.size == 0)
        return span_of("");
    if (payload.at[0] != '"' || request_is_json(supplier))
        return payload;
    json_decode(scratch, payload);
    return buffer_span(scratch);
}
