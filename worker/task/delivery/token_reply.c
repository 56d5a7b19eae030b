#include "task/delivery/token_reply.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/times.h"
#include "task/delivery/reading.h"
#include "task/delivery/shown.h"

#define UNSTATED_LIFE HOUR

static bool is_token(const char *text)
{
    size_t size = 0;

    while (text[size] >= ' ' && text[size] <= '~')
        size++;
    return text[size] == '\0' && size <= TOKEN_MAX_SIZE && span_trim(span_of(text)).size == size && size > 0;
}

/* Some servers write the number as a string. */
static usec life_of(const struct json *expires_in)
{
    char *text = shown_text(expires_in);
    usec life = 0;

    if (text == NULL || !duration_parse(span_of(text), &life))
        life = UNSTATED_LIFE;
    free(text);
    return MIN(MAX(life, SECOND), DAY);
}

/* It does not read token_type: real servers have many names for a bearer token. */
struct token_reply token_reply_of(const struct observation *seen)
{
    if (seen->ending != ENDING_COMPLETE || !status_is_success(seen->status))
        return (struct token_reply){ 0 };

    struct shown shown = shown_in(&(struct supplier){ 0 }, NULL, seen->output);
    struct token_reply reply = { json_text(json_member(shown.root, "access_token")),
                                 life_of(json_member(shown.root, "expires_in")) };

    shown_free(&shown);
    if (reply.token != NULL && is_token(reply.token))
        return reply;
    free(reply.token);
    return (struct token_reply){ 0 };
}
