/* unit/delivery_story.h - the rules of a delivery as stories. A story has every step that the delivery takes,
 * and no other:
 *
 *     send:201 query:404 precheck:lost   it makes this call, and this is what it sees
 *     control:shown                      the store offers a control, which it asks for. Else it offers none
 *     offer                              the store offers it ahead of that word
 *     search:withheld pace:withheld      the store cannot say; the rate keeps it waiting too long
 *     token:ok token:closed expire       it waits for an access token; the worker's token runs out
 *     park                               it gives up its slot, and gets one again when it is due
 *     wait                               its back-off runs out
 *     +5m  clock+1h  clock-1h            time passes; the store's clock is stepped
 *     change back                        the story's other settings are loaded, or its first
 *     cancel unmap leave retry rewind    what others do to it
 *     throttle                           the rate allows no call until a pace is over
 *     later anonymous                    its draft has a delay of an hour, or no order id
 *     stored{'doubts':1}                 it is Unknown with this progress. NOW in it stands for the time
 *     told:confirmed told:x=no_news      a callback by key with this status; "=" says why it changes nothing
 *     abandon resend!@2 query=unsafe     a person resolves it; "!" is force, "@" the attempt, "=" the refusal
 *
 * Waits within a round go unsaid. After "=>" stand the state, the outcome and the reason. */
#pragma once

#include <criterion/criterion.h>

#include "base/memory.h"
#include "test/unit/delivery_trial.h"

#define ASKS "query_url = http://127.0.0.1/orders/{key}\n"
#define CHECKS "precheck_url = http://127.0.0.1/wanted/{order_id}\n"
#define REMEMBERS "key_retention = forever\n"
#define SETTLES "settle = 1s\n"
#define ONE_ROUND "retry_schedule =\n"
#define TWO_ROUNDS "retry_schedule = 1m\n"
#define OAUTH                                                                                                \
    "oauth_token_url = http://127.0.0.1/t\noauth_client_id = me\noauth_client_secret = env:TRIAL_AUTH\n"
#define WEBHOOK "contract = webhook\n"

/* Parts a story's first settings from its others. */
#define THEN "|"

struct story {
    const char *supplier, *words;
};

void story_begin(struct trial *trial, const char *supplier);
void story_end(struct trial *trial);

/* Plays up to the "=>" or the end, and returns what follows. */
const char *story_play(struct trial *trial, const char *words);

void stories_check(const struct story *stories, size_t count);

#define STORIES_OF(suite, name, ...)                                                                         \
    Test(suite, name)                                                                                        \
    {                                                                                                        \
        static const struct story stories[] = { __VA_ARGS__ };                                               \
        stories_check(stories, COUNT_OF(stories));                                                           \
    }
