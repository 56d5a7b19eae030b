#include "catalog/seal.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>
#include <string.h>

#include "base/base64.h"
#include "base/memory.h"

enum { KEY_SIZE = 32, ID_SIZE = 4, NONCE_SIZE = 12, TAG_SIZE = 16 };

/* One HMAC-SHA512 of the setting gives both. */
struct key {
    unsigned char bytes[KEY_SIZE], id[KEY_SIZE];
};

static void require(bool success)
{
    if (!success)
        abort();
}

static struct key key_of(const struct secret *secret)
{
    static const unsigned char purpose[] = "taskwell endpoints";
    const char *text = secret_value(secret);
    struct key key;

    require(HMAC(EVP_sha512(), text, (int)strlen(text), purpose, sizeof purpose - 1, (unsigned char *)&key,
                 NULL) != NULL);
    return key;
}

static void add_id(struct buffer *out, const struct key *key)
{
    buffer_add_hex(out, key->id, ID_SIZE);
    buffer_add_char(out, '.');
}

/* What follows the key's id, or the absent span if the value is not under this key. */
static struct span after_id(const struct key *key, struct span sealed)
{
    struct buffer id = { 0 };
    struct span rest = { 0 };

    add_id(&id, key);
    if (sealed.size > id.size && memcmp(sealed.at, id.bytes, id.size) == 0)
        rest = span_after(sealed, id.size);
    buffer_free(&id);
    return rest;
}

/* Turns the `size` bytes between the nonce and the tag over in place. False if the tag does not fit. */
static bool crypt_in_place(const struct seal *seal, const struct key *key, unsigned char *nonce, size_t size,
                           bool encrypts)
{
    EVP_CIPHER_CTX *context = memory_require(EVP_CIPHER_CTX_new());
    char *owner = string_format("%s/%s", seal->tenant, seal->endpoint);
    unsigned char *text = nonce + NONCE_SIZE, *tag = text + size;
    int written;

    require(EVP_CipherInit_ex2(context, EVP_aes_256_gcm(), key->bytes, nonce, encrypts, NULL) &&
            EVP_CipherUpdate(context, NULL, &written, (unsigned char *)owner, (int)strlen(owner)) &&
            EVP_CipherUpdate(context, text, &written, text, (int)size) &&
            (encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag)));

    bool fits = EVP_CipherFinal_ex(context, tag, &written) &&
                (!encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag));
    EVP_CIPHER_CTX_free(context);
    free(owner);
    return fits;
}

bool seal_has_key(const struct secrets *keys, struct problem *problem)
{
    if (keys->count > 0)
        return true;
    problem_set(problem, 409, "not_configured", "the daemon has no secrets_key to encrypt secrets with");
    return problem_hint(problem, "Set secrets_key in [server], the same on every host.");
}

char *seal_close(const struct seal *seal, struct span clear)
{
    struct key key = key_of(seal->keys->items[0]);
    size_t size = NONCE_SIZE + clear.size + TAG_SIZE;
    unsigned char *bytes = memory_new(size, 1);
    struct buffer sealed = { 0 };

    memcpy(bytes + NONCE_SIZE, clear.at, clear.size);
    require(RAND_bytes(bytes, NONCE_SIZE) == 1 && crypt_in_place(seal, &key, bytes, clear.size, true));
    add_id(&sealed, &key);
    base64_add(&sealed, (struct span){ (char *)bytes, size });
    explicit_bzero(&key, sizeof key);
    free(bytes);
    return buffer_take(&sealed);
}

static char *open_with(const struct seal *seal, const struct key *key, struct span base64)
{
    unsigned char *bytes = memory_new(base64.size + 1, 1);
    int size = EVP_DecodeBlock(bytes, (const unsigned char *)base64.at, (int)base64.size);
    char *clear = NULL;

    for (size_t end = base64.size; end > 0 && base64.at[end - 1] == '='; end--)
        size--;
    size -= NONCE_SIZE + TAG_SIZE;
    if (size >= 0 && crypt_in_place(seal, key, bytes, (size_t)size, false))
        clear = span_copy((struct span){ (char *)bytes + NONCE_SIZE, (size_t)size });
    explicit_bzero(bytes, base64.size);
    free(bytes);
    return clear;
}

char *seal_open(const struct seal *seal, struct span sealed)
{
    char *clear = NULL;

    for (size_t i = 0; i < seal->keys->count && clear == NULL; i++) {
        struct key key = key_of(seal->keys->items[i]);
        struct span base64 = after_id(&key, sealed);

        clear = base64.at != NULL ? open_with(seal, &key, base64) : NULL;
        explicit_bzero(&key, sizeof key);
    }
    return clear;
}

bool seal_is_current(const struct seal *seal, struct span sealed)
{
    struct key key = key_of(seal->keys->items[0]);
    bool is_current = after_id(&key, sealed).at != NULL;

    explicit_bzero(&key, sizeof key);
    return is_current;
}

void seal_forget(char *clear)
{
    if (clear != NULL)
        explicit_bzero(clear, strlen(clear));
    free(clear);
}

char *seal_new_secret(const char *prefix)
{
    unsigned char bytes[KEY_SIZE];
    struct buffer text = { 0 };

    require(RAND_bytes(bytes, sizeof bytes) == 1);
    buffer_add_string(&text, prefix);
    base64_add(&text, (struct span){ (char *)bytes, sizeof bytes });
    explicit_bzero(bytes, sizeof bytes);
    return buffer_take(&text);
}
