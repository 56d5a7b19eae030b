#include "api/proof.h"

#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "action/signature.h"
#include "api/access.h"
#include "base/base64.h"

enum { MOST_TIMESTAMP_DIGITS = 12 };

const char *proof_header(const struct supplier *supplier)
{
    if (supplier->callback_proof == PROOF_HMAC)
        return supplier->callback_header;
    return supplier->callback_proof == PROOF_BEARER ? "Authorization" : "webhook-signature";
}

/* Only the lengths may show, and those of signatures are no secret. */
static bool are_equal(struct span one, struct span other)
{
    return one.size > 0 && one.size == other.size && CRYPTO_memcmp(one.at, other.at, one.size) == 0;
}

static bool is_listed(struct span signature, struct span list)
{
    bool listed = false;

    while (list.at != NULL)
        listed |= are_equal(signature, span_cut(&list, ' '));
    return listed;
}

static bool is_standard(const char *secret, const struct proof *proof, int64_t seconds, struct span body)
{
    struct buffer ours = { 0 };
    bool holds = false;

    signature_add(&ours, secret, proof->id, seconds, body);
    for (struct span rest = buffer_span(&ours); rest.at != NULL;)
        holds |= is_listed(span_cut(&rest, ' '), span_of(proof->value));
    buffer_free(&ours);
    return holds;
}

static bool is_hex_of(struct span given, const unsigned char mac[static SIGNATURE_MAC_SIZE])
{
    unsigned char bytes[SIGNATURE_MAC_SIZE];

    if (given.size != 2 * sizeof bytes)
        return false;
    for (size_t i = 0; i < sizeof bytes; i++) {
        int byte = hex_byte(given.at + 2 * i);

        if (byte < 0)
            return false;
        bytes[i] = (unsigned char)byte;
    }
    return CRYPTO_memcmp(bytes, mac, sizeof bytes) == 0;
}

static bool is_hmac(const char *secret, const char *value, struct span body)
{
    static const char prefix[] = "sha256=";
    struct span given =
        span_trim(span_of(value + (strncasecmp(value, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0)));
    unsigned char mac[SIGNATURE_MAC_SIZE];
    struct buffer digits = { 0 };

    signature_mac(mac, span_of(secret), span_of(""), body);
    base64_add(&digits, (struct span){ (const char *)mac, sizeof mac });

    bool holds = is_hex_of(given, mac) || are_equal(given, buffer_span(&digits));
    buffer_free(&digits);
    return holds;
}

static bool read_timestamp(const struct proof *proof, usec wall, int64_t *seconds, struct problem *problem)
{
    if (proof->id == NULL || proof->timestamp == NULL)
        return problem_set(problem, 401, "unauthorized",
                           "the callback lacks webhook-id or webhook-timestamp");

    size_t digits = strspn(proof->timestamp, "0123456789");
    if (digits == 0 || digits > MOST_TIMESTAMP_DIGITS || proof->timestamp[digits] != '\0')
        return problem_set(problem, 401, "unauthorized", "webhook-timestamp is not a number of seconds");
    *seconds = strtoll(proof->timestamp, NULL, 10);
    return llabs(*seconds * SECOND - wall) <= PROOF_TOLERANCE ||
           problem_set(problem, 401, "unauthorized",
                       "webhook-timestamp is more than five minutes from this host's clock");
}

bool proof_check(const struct supplier *supplier, const struct proof *proof, struct span body, usec wall,
                 struct problem *problem)
{
    enum callback_proof way = supplier->callback_proof;
    int64_t seconds = 0;
    bool holds = false;

    if (proof->value == NULL)
        return problem_set(problem, 401, "unauthorized", "the callback lacks the header %.100s",
                           proof_header(supplier));
    if (way == PROOF_STANDARD && !read_timestamp(proof, wall, &seconds, problem))
        return false;
    for (size_t i = 0; i < supplier->callback_secret.count; i++) {
        const char *secret = secret_value(supplier->callback_secret.items[i]);

        holds |= way == PROOF_STANDARD ? is_standard(secret, proof, seconds, body)
                 : way == PROOF_HMAC   ? is_hmac(secret, proof->value, body)
                                       : access_is_token(secret, access_bearer_token(proof->value));
    }
    return holds || problem_set(problem, 401, "unauthorized", "the header %.100s does not prove the callback",
                                proof_header(supplier));
}
