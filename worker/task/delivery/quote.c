#include "task/delivery/quote.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "task/delivery/unescape.h"

enum {
    MAX_SEARCHED = 1 << 16, /* Only long secrets could bring more than this into a quote. */
    MAX_LAYERS = 4,         /* such as an escaped URL, in HTML, in JSON, in JSON */
    TELLING_SIZE = 16,      /* An echo may be cut short, and this much of a secret is too much. */
    SHORTEST_PIECE = 8,     /* Shorter pieces of a secret are mostly names, such as "token". */
};

/* A customer chooses both an endpoint's headers and its reply, and must not make this slow. */
enum { ENDPOINT_SEARCHED = 2 * QUOTE_MAX_SIZE, ENDPOINT_SHORTEST = 4, MAX_SPELLINGS = 512 };

#define FIELD_SEPARATORS ";,&=:\"'"

static const char BLANK[] = "[secret]";

/* As it was written and, if that differs, with its own escapes undone. */
static void add_spellings(struct words *spellings, struct span secret, size_t shortest)
{
    if (secret.size < shortest || spellings->count >= MAX_SPELLINGS)
        return;

    struct unescaped spelling = unescaped_from(secret);
    int layer = 0;

    do {
        struct span text = buffer_span(&spelling.text);

        if (text.at[0] != '\0' && !words_have(spellings, text))
            words_add(spellings, text);
    } while (layer++ < MAX_LAYERS && unescape_once(&spelling));
    unescaped_free(&spelling);
}

static void add_login(struct words *spellings, const struct supplier *supplier, size_t shortest)
{
    struct buffer login = { 0 };

    supplier_add_login(&login, supplier);
    add_spellings(spellings, buffer_span(&login), shortest);
    buffer_free(&login);
}

static void add_pieces(struct words *spellings, const char *text, const char *separators, size_t shortest)
{
    for (const char *at = text; *at != '\0'; at += *at != '\0') {
        struct span piece = { at, strcspn(at, separators) };

        add_spellings(spellings, piece, shortest);
        at += piece.size;
    }
}

/* A server that refuses "Basic ..." may name the user and the password, either of which can be the key. */
static void add_decoded(struct words *spellings, const char *base64, size_t shortest)
{
    size_t size = strlen(base64);
    char *login = memory_new(size + 1, 1);

    if (EVP_DecodeBlock((unsigned char *)login, (const unsigned char *)base64, (int)size) > 0)
        add_pieces(spellings, login, ":", shortest);
    free(login);
}

/* The pairs and the values in the likes of `a=b; c="d"`, whether or not those are escaped. */
static void add_fields(struct words *spellings, const char *value, size_t shortest)
{
    const char *signing_key = string_after(value, "whsec_");
    struct unescaped text = unescaped_from(span_of(value));
    int layer = 0;

    add_pieces(spellings, value, " ;,&", shortest);
    add_pieces(spellings, value, " " FIELD_SEPARATORS, shortest);
    while (layer++ < MAX_LAYERS && unescape_once(&text)) /* where a space may stand for a + */
        add_pieces(spellings, buffer_span(&text.text).at, FIELD_SEPARATORS, shortest);
    unescaped_free(&text);
    if (signing_key != NULL)
        add_spellings(spellings, span_of(signing_key), shortest);
    if (strncasecmp(value, "Basic ", strlen("Basic ")) == 0)
        add_decoded(spellings, value + strlen("Basic "), shortest);
}

/* A secret such as "Bearer abc" often comes back in part, so each of its words counts by itself. */
static void add_secret(struct words *spellings, const struct secret *secret, size_t shortest)
{
    if (secret == NULL)
        return;
    add_pieces(spellings, secret_value(secret), " ", shortest);
    add_fields(spellings, secret_value(secret), MAX(shortest, SHORTEST_PIECE));
}

static struct words spellings_of_secrets(const struct supplier *supplier, const char *token, size_t shortest)
{
    const struct url_parts *url = &supplier->secret_url_parts;
    struct words spellings = { 0 };

    if (token != NULL)
        add_spellings(&spellings, span_of(token), shortest);
    if (supplier->basic_user != NULL || supplier->oauth_token_url != NULL)
        add_login(&spellings, supplier, shortest);
    add_secret(&spellings, supplier->basic_password, shortest);
    add_secret(&spellings, supplier->oauth_client_secret, shortest);
    for (size_t i = 0; i < supplier->header_count; i++)
        add_secret(&spellings, supplier->headers[i].secret, shortest);
    for (size_t i = 0; i < supplier->signing.count; i++)
        add_secret(&spellings, supplier->signing.items[i], shortest);
    for (size_t i = 0; i < supplier->callback_secret.count; i++)
        add_secret(&spellings, supplier->callback_secret.items[i], shortest);
    for (size_t i = 0; i < url->tokens.count; i++)
        add_spellings(&spellings, span_of(url->tokens.items[i]), shortest);
    for (size_t i = 0; shortest <= 1 && i < url->words.count; i++)
        add_spellings(&spellings, span_of(url->words.items[i]), shortest);
    return spellings;
}

static void mark_spelling(bool *marks, const struct unescaped *words, struct span spelling)
{
    struct span text = buffer_span(&words->text);
    size_t enough = MIN(spelling.size, TELLING_SIZE);
    const char *found;

    for (size_t end = 0; (found = memmem(text.at + end, text.size - end, spelling.at, enough)) != NULL;) {
        size_t start = (size_t)(found - text.at);

        end = start + enough;
        while (end < text.size && end - start < spelling.size && text.at[end] == spelling.at[end - start])
            end++;
        memset(marks + words->origins[start], true, words->origins[end] - words->origins[start]);
    }
}

/* For each byte, whether it is part of a secret. To free. */
static bool *mark_secrets(struct span words, const struct words *spellings)
{
    bool *marks = memory_new(words.size + 1, sizeof *marks);
    struct unescaped unescaped = unescaped_from(words);
    int layer = 0;

    do {
        for (size_t i = 0; i < spellings->count; i++)
            mark_spelling(marks, &unescaped, span_of(spellings->items[i]));
    } while (layer++ < MAX_LAYERS && unescape_once(&unescaped));
    unescaped_free(&unescaped);
    return marks;
}

static void add_blanked(struct buffer *out, struct span words, const struct words *spellings)
{
    bool *marks = mark_secrets(words, spellings);

    for (size_t i = 0; i < words.size; i++) {
        if (!marks[i])
            buffer_add_char(out, words.at[i]);
        else if (i == 0 || !marks[i - 1])
            buffer_add_string(out, BLANK);
    }
    free(marks);
}

char *quote_supplier(const struct supplier *supplier, const char *token, struct span words, size_t shortest)
{
    size_t searched = supplier->is_endpoint ? ENDPOINT_SEARCHED : MAX_SEARCHED;
    struct words spellings =
        spellings_of_secrets(supplier, token, supplier->is_endpoint ? ENDPOINT_SHORTEST : shortest);
    struct buffer blanked = { 0 }, text = { 0 };

    /* Blanking comes before cutting, or the cut could leave half a secret. */
    if (spellings.count >= MAX_SPELLINGS) {
        words = span_of(BLANK);
    } else if (spellings.count > 0) {
        add_blanked(&blanked, (struct span){ words.at, MIN(words.size, searched) }, &spellings);
        if (words.size > searched && blanked.size > TELLING_SIZE) /* It may end in the start of one. */
            buffer_truncate(&blanked, blanked.size - TELLING_SIZE);
        words = buffer_span(&blanked);
    }
    utf8_add_repaired(&text, (struct span){ words.at, MIN(words.size, QUOTE_MAX_SIZE + 4) });
    buffer_free(&blanked);
    words_free(&spellings);

    utf8_truncate(&text, QUOTE_MAX_SIZE);
    return buffer_take(&text);
}
