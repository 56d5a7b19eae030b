#include "action/signature.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/base64.h"
#include "base/memory.h"

static const char PREFIX[] = "whsec_", SPACES[] = " \t\r\n";
static const char BASE64[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* Looking the algorithms up costs more than signing, so it is done once. */
static EVP_MAC_CTX *hmac_sha256(void)
{
    static EVP_MAC_CTX *context;

    if (context == NULL) {
        char name[] = "SHA256";
        OSSL_PARAM digest[] = { OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, name, sizeof name - 1),
                                OSSL_PARAM_END };
        EVP_MAC *hmac = memory_require(EVP_MAC_fetch(NULL, "HMAC", NULL));

        context = memory_require(EVP_MAC_CTX_new(hmac));
        EVP_MAC_free(hmac);
        if (!EVP_MAC_CTX_set_params(context, digest))
            abort();
    }
    return context;
}

/* The secret is followed by a space or a NUL. Its padding may be missing. */
static void add_key(struct buffer *key, struct span secret)
{
    size_t skipped = string_after(secret.at, PREFIX) != NULL ? strlen(PREFIX) : 0;
    const char *text = secret.at + skipped;
    size_t digits = strspn(text, BASE64);

    if (digits < 2 || skipped + digits + strspn(text + digits, "=") != secret.size) {
        buffer_add_span(key, secret);
        return;
    }
    for (size_t at = 0; at < digits; at += 4) {
        unsigned char group[] = "AAAA", bytes[3];
        size_t size = MIN(digits - at, 4);

        memcpy(group, text + at, size);
        EVP_DecodeBlock(bytes, group, 4);
        buffer_add(key, bytes, size - 1);
    }
}

void signature_mac(unsigned char mac[static SIGNATURE_MAC_SIZE], struct span key, struct span head,
                   struct span body)
{
    EVP_MAC_CTX *context = hmac_sha256();

    if (!EVP_MAC_init(context, (const unsigned char *)key.at, key.size, NULL) ||
        !EVP_MAC_update(context, (const unsigned char *)head.at, head.size) ||
        !EVP_MAC_update(context, (const unsigned char *)body.at, body.size) ||
        !EVP_MAC_final(context, mac, NULL, SIGNATURE_MAC_SIZE))
        abort();
}

static void add_one(struct buffer *out, struct span secret, struct span head, struct span body)
{
    struct buffer key = { 0 };
    unsigned char mac[SIGNATURE_MAC_SIZE];

    add_key(&key, secret);
    signature_mac(mac, buffer_span(&key), head, body);
    buffer_free(&key);

    buffer_add_string(out, " v1,");
    base64_add(out, (struct span){ (const char *)mac, sizeof mac });
}

void signature_add(struct buffer *out, const char *secrets, const char *id, int64_t seconds, struct span body)
{
    struct buffer head = { 0 };

    buffer_add_string(&head, id);
    buffer_add_char(&head, '.');
    buffer_add_integer(&head, seconds);
    buffer_add_char(&head, '.');
    for (const char *rest = secrets + strspn(secrets, SPACES); *rest != '\0'; rest += strspn(rest, SPACES)) {
        struct span secret = { rest, strcspn(rest, SPACES) };

        add_one(out, secret, buffer_span(&head), body);
        rest += secret.size;
    }
    buffer_free(&head);
}
