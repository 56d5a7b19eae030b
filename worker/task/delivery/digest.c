#include "task/delivery/digest.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/delivery/body.h"

/* Hashes the parts with a NUL between them. Only the last may hold one, so no two lists hash alike. */
static void hash(char digits[static KEY_DIGITS + 1], const struct span *parts, size_t count)
{
    /* Looking the algorithm up costs more than hashing an order, so it is done once. */
    static EVP_MD *sha256;
    static EVP_MD_CTX *context;
    static struct buffer hex;
    unsigned char sum[EVP_MAX_MD_SIZE];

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
    buffer_truncate(&hex, 0);
}

void digest_key(char key[static KEY_DIGITS + 1], const struct task *task)
{
    if (task->key != NULL) {
        *stpncpy(key, task->key, KEY_DIGITS) = '\0';
        return;
    }

    const struct params *params = &task->draft.params;
    struct span parts[4 + 2 * PARAMS_MAX];
    size_t count = 0;

    parts[count++] = span_of(task->tenant);
    parts[count++] = span_of(task->id);
    parts[count++] = span_of(task->draft.to);
    parts[count++] = task->draft.submitted_payload;
    for (size_t i = 0; i < params->names.count; i++) {
        parts[count++] = span_of(params->names.items[i]);
        parts[count++] = span_of(params->values.items[i]);
    }
    hash(key, parts, count);
}

void digest_key_as(char key[static KEY_ROOM], const struct task *task, enum key_format format)
{
    char hex[KEY_DIGITS + 1] = "";

    digest_key(format == KEY_AS_HEX ? key : hex, task);
    if (format == KEY_AS_HEX)
        return;

    /* Version 4, since suppliers that check a UUID ask for that one. */
    int variant = 8 | (hex_byte(hex + 16) >> 4 & 3);
    snprintf(key, KEY_ROOM, "%.8s-%.4s-4%.3s-%x%.3s-%.12s", hex, hex + 8, hex + 13, variant, hex + 17,
             hex + 20);
}

void digest_next_key(char key[static KEY_DIGITS + 1], const struct task *task)
{
    char old[KEY_DIGITS + 1];

    digest_key(old, task);
    digest_text(key, span_of(old));
}

void digest_key_after_refusal(char key[static KEY_DIGITS + 1], const struct task *task)
{
    char *id = string_format("%s~retry", task->id);

    if (task->draft.payload.size == 0 || task->announces != NULL)
        digest_next_key(key, task);
    else
        digest_key(key, &(struct task){ .tenant = task->tenant, .id = id, .draft = task->draft });
    free(id);
}

void digest_text(char digits[static KEY_DIGITS + 1], struct span text)
{
    hash(digits, &text, 1);
}

void digest_request(char digits[static KEY_DIGITS + 1], const struct supplier *supplier,
                    const struct task *task, enum key_format format)
{
    struct buffer scratch = { 0 };
    char key[KEY_ROOM] = "";

    if (supplier->key_in_body != NULL)
        digest_key_as(key, task, format);
    digest_text(digits, body_of(supplier, task->draft.payload, key, &scratch));
    buffer_free(&scratch);
}

char *digest_key_copy(const struct task *task)
{
    char key[KEY_DIGITS + 1];

    digest_key(key, task);
    return string_copy(key);
}

bool digest_key_is_owed(const struct supplier *supplier, const struct task *task)
{
    return supplier_takes_callbacks(supplier) && task->key == NULL;
}
