#include "task/delivery/quote.h"

#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"

static const char BLANK[] = "[secret]";

/* Whether `text` starts with `prefix` and then the character as two hex digits. */
static bool starts_with_code(struct span text, const char *prefix, char character)
{
    size_t size = strlen(prefix);

    return text.size >= size + 2 && memcmp(text.at, prefix, size) == 0 &&
           hex_byte(text.at + size) == (unsigned char)character;
}

/* How many bytes at the start of `text` spell the character, or 0. */
static size_t spelling(struct span text, char character)
{
    if (starts_with_code(text, "\\u00", character))
        return 6;
    if (starts_with_code(text, "%", character))
        return 3;
    if (text.size >= 2 && text.at[0] == '\\' && text.at[1] == character)
        return 2;
    return text.size >= 1 && text.at[0] == character;
}

/* How many bytes at the start of `text` spell the whole word, or 0. */
static size_t match_word(struct span text, struct span word)
{
    size_t matched = 0;

    if (text.size >= word.size && memcmp(text.at, word.at, word.size) == 0)
        return word.size;
    for (size_t i = 0; i < word.size; i++) {
        size_t size = spelling((struct span){ text.at + matched, text.size - matched }, word.at[i]);
        if (size == 0)
            return 0;
        matched += size;
    }
    return matched;
}

/* A secret such as "Bearer abc" often comes back in part, so each of its words counts by itself. */
static size_t match_secret(struct span text, const struct secret *secret, size_t shortest)
{
    size_t longest = 0;

    for (const char *rest = secret_value(secret); *rest != '\0'; rest += strspn(rest, " \t\r\n")) {
        struct span word = { rest, strcspn(rest, " \t\r\n") };
        size_t matched = word.size >= shortest ? match_word(text, word) : 0;

        longest = MAX(matched, longest);
        rest += word.size;
    }
    return longest;
}

static size_t match_any_secret(struct span text, const struct supplier *supplier, size_t shortest)
{
    size_t longest = 0;

    for (size_t i = 0; i < supplier->header_count + supplier->signing.count; i++) {
        const struct secret *secret = i < supplier->header_count
                                          ? supplier->headers[i].secret
                                          : supplier->signing.items[i - supplier->header_count];
        size_t matched = secret ? match_secret(text, secret, shortest) : 0;

        longest = MAX(matched, longest);
    }
    return longest;
}

char *quote_supplier(const struct supplier *supplier, struct span words, size_t shortest)
{
    struct buffer blanked = { 0 }, text = { 0 };

    /* Blanking comes before cutting, or the cut could leave half a secret. */
    for (size_t at = 0; at < words.size && blanked.size < QUOTE_MAX_SIZE + 4;) {
        size_t secret = match_any_secret((struct span){ words.at + at, words.size - at }, supplier, shortest);

        if (secret > 0)
            buffer_add_string(&blanked, BLANK);
        else
            buffer_add_char(&blanked, words.at[at]);
        at += secret > 0 ? secret : 1;
    }
    utf8_add_repaired(&text, buffer_span(&blanked));
    buffer_free(&blanked);

    utf8_truncate(&text, QUOTE_MAX_SIZE);
    return buffer_take(&text);
}
