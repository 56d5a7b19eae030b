#include "settings/secret_url.h"

#include <ctype.h>
#include <string.h>

#include "base/base64.h"
#include "base/percent.h"
#include "catalog/credential.h"
#include "catalog/template.h"

enum {
    SHORTEST_PART = 4,
    SHORTEST_TOKEN = 8,
    LONGEST_WORD = 19,
};

static bool has_any(struct span text, int (*is)(int character))
{
    for (size_t i = 0; i < text.size; i++)
        if (is((unsigned char)text.at[i]))
            return true;
    return false;
}

static void add_once(struct words *words, struct span word)
{
    if (word.size > 0 && !words_have(words, word))
        words_add(words, word);
}

/* Spares the likes of "v1", "json" and "orders", which would blank out half of what a supplier says. */
static void add_part(struct url_parts *parts, struct span part)
{
    bool has_digit = has_any(part, isdigit);

    if (part.size > LONGEST_WORD || (part.size >= SHORTEST_TOKEN && has_digit))
        add_once(&parts->tokens, part);
    else if (part.size >= SHORTEST_TOKEN ||
             (part.size >= SHORTEST_PART && (has_digit || has_any(part, isupper))))
        add_once(&parts->words, part);
}

/* A server may echo a piece by itself: the "abc" of "bot12:abc", or of "Bearer%20abc". */
static void add_with_pieces(struct url_parts *parts, struct span part)
{
    struct buffer decoded = { 0 };

    add_part(parts, part);
    percent_decode(&decoded, part, false);
    for (const char *at = buffer_span(&decoded).at; *at != '\0'; at += *at != '\0') {
        struct span piece = { at, strcspn(at, " /:;=,@&{}\"'") };

        add_part(parts, piece);
        at += piece.size;
    }
    buffer_free(&decoded);
}

/* What stands around placeholders. */
static void add_literals(struct url_parts *parts, struct span rest)
{
    for (struct span name; rest.at != NULL;)
        add_with_pieces(parts, template_cut(&rest, &name));
}

static void add_parameter(struct url_parts *parts, struct span parameter)
{
    struct span value = parameter, name = span_cut(&value, '=');

    if (value.at == NULL || value.size == 0 || value.at[0] == '=') { /* a bare token, maybe padded */
        add_literals(parts, parameter);
        return;
    }
    add_literals(parts, value);
    if (memchr(value.at, '{', value.size) != NULL)
        return;
    if (looks_like_credential(name))
        add_once(&parts->tokens, value);
    else if (value.size < SHORTEST_TOKEN) /* too short to know without its name */
        add_once(&parts->words, parameter);
}

void secret_url_add_parts(struct url_parts *parts, const char *url)
{
    struct span query = span_of(strchr(url, '/') + 2), path = span_cut(&query, '?');

    for (span_cut(&path, '/'); path.at != NULL;)
        add_literals(parts, span_cut(&path, '/'));
    while (query.at != NULL)
        add_parameter(parts, span_cut(&query, '&'));
}

void secret_url_add_login(struct url_parts *parts, const char *url)
{
    struct span host = span_of(strchr(url, '/') + 2), login = span_cut(&host, '@'), password = login;
    struct buffer decoded = { 0 }, encoded = { 0 };

    if (host.at == NULL)
        return;
    span_cut(&password, ':');
    add_once(&parts->tokens, password.at != NULL ? password : login);
    percent_decode(&decoded, login, false);
    base64_add(&encoded, buffer_span(&decoded));
    add_once(&parts->tokens, buffer_span(&encoded));
    buffer_free(&decoded);
    buffer_free(&encoded);
}
