#include "action/tokens.h"

#include <event2/event.h>
#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/loop_priority.h"
#include "base/memory.h"
#include "task/delivery/quote.h"
#include "task/delivery/reading.h"
#include "task/delivery/token_reply.h"

/* A token is replaced when a quarter of its life is left, or this much. */
#define LONGEST_MARGIN MINUTE
#define PAUSE_AFTER_FAILURE SECOND

/* One supplier's. Times are monotonic. */
struct token {
    const struct supplier *supplier; /* first, so that a pointer serves to search for a token */
    char *text;                      /* NULL if there is none */
    uint64_t fetches;
    usec fresh_until, expires_at;

    struct call *fetch;
    struct event *answer; /* for those who need no fetch of their own */
    TAILQ_HEAD(, token_waiter) waiters;

    /* The latest fetch, if it failed. */
    enum ending ending;
    char *cause;
    usec paused_until, quiet_until;
};

struct tokens {
    struct event_base *loop;
    struct caller *caller;
    void *tree;
};

static bool is_fresh(const struct token *token)
{
    return token->text != NULL && clock_monotonic() < token->fresh_until;
}

static void answer_waiters(struct token *token, bool failed)
{
    struct observation seen = { .ending = ENDING_COMPLETE };

    if (failed)
        seen = (struct observation){ .ending = token->ending,
                                     .errors = span_of(token->cause),
                                     .retry_after = MAX(token->quiet_until - clock_monotonic(), 0) };
    while (token->fetch == NULL && !TAILQ_EMPTY(&token->waiters)) {
        struct token_waiter *waiter = TAILQ_FIRST(&token->waiters);

        tokens_stop_waiting(waiter);
        waiter->observed(waiter->arg, &seen);
    }
}

static void on_answer(evutil_socket_t socket, short what, void *arg)
{
    struct token *token = arg;

    (void)socket, (void)what;
    answer_waiters(token, token->cause != NULL);
}

/* A 2xx is not quoted, since it may hold a token in some other shape. */
static char *cause_of_failure(const struct token *token, const struct observation *seen)
{
    if (status_is_success(seen->status))
        return string_copy(seen->ending == ENDING_COMPLETE ? "the reply has no usable access_token"
                                                           : ending_reason(seen));

    char *words = quote_supplier(token->supplier, token->text, seen->output, 1);
    const char *colon = *words != '\0' ? ": " : "";
    char *cause = seen->status != 0 ? string_format("http_%d%s%s", seen->status, colon, words)
                                    : string_format("%s%s%s", ending_reason(seen), colon, words);

    free(words);
    return cause;
}

static void note_failure(struct token *token, const struct observation *seen, usec now)
{
    token->ending = seen->ending == ENDING_TIMED_OUT ? ENDING_TIMED_OUT : ENDING_CONNECT_FAILED;
    token->cause = cause_of_failure(token, seen);
    token->quiet_until = now + seen->retry_after;
    token->paused_until = MAX(token->quiet_until, now + PAUSE_AFTER_FAILURE);
    log_warn("TOKEN_FAILED", "supplier", token->supplier->name, "cause", token->cause);
}

static void on_fetched(void *arg, const struct observation *seen)
{
    struct token *token = arg;
    struct token_reply reply = token_reply_of(seen);
    usec now = clock_monotonic();

    token->fetch = NULL;
    free(token->cause);
    token->cause = NULL;
    if (reply.token != NULL) {
        free(token->text);
        token->text = reply.token;
        token->fetches++;
        token->expires_at = now + reply.life;
        token->fresh_until = token->expires_at - MIN(reply.life / 4, LONGEST_MARGIN);
    } else if (!ending_is_ours(seen->ending)) {
        note_failure(token, seen, now);
    }
    answer_waiters(token, reply.token == NULL);
}

static int compare_suppliers(const void *one, const void *other)
{
    uintptr_t a = (uintptr_t) * (const struct supplier *const *)one;
    uintptr_t b = (uintptr_t) * (const struct supplier *const *)other;

    return (a > b) - (a < b);
}

static struct token *token_of(struct tokens *tokens, const struct supplier *supplier)
{
    struct token **found = tfind(&supplier, &tokens->tree, compare_suppliers);

    if (found != NULL)
        return *found;

    struct token *token = memory_new(1, sizeof *token);
    token->supplier = supplier;
    token->answer = memory_require(evtimer_new(tokens->loop, on_answer, token));
    event_priority_set(token->answer, URGENT);
    TAILQ_INIT(&token->waiters);
    memory_require(tsearch(token, &tokens->tree, compare_suppliers));
    return token;
}

bool tokens_have_fresh(struct tokens *tokens, const struct supplier *supplier)
{
    return is_fresh(token_of(tokens, supplier));
}

void tokens_wait(struct tokens *tokens, const struct supplier *supplier, struct token_waiter *waiter,
                 observed_fn *observed, void *arg)
{
    struct token *token = token_of(tokens, supplier);

    *waiter = (struct token_waiter){ .observed = observed, .arg = arg, .token = token };
    TAILQ_INSERT_TAIL(&token->waiters, waiter, link);
    if (token->fetch != NULL)
        return;
    if (is_fresh(token) || clock_monotonic() < token->paused_until) {
        event_active(token->answer, EV_TIMEOUT, 0);
        return;
    }
    token->fetch = call_start(tokens->caller, &(struct call_request){ .supplier = supplier,
                                                                      .message = message_for_token(supplier),
                                                                      .duration = supplier->connect_timeout +
                                                                                  supplier->read_timeout,
                                                                      .not_after = FOREVER,
                                                                      .observed = on_fetched,
                                                                      .arg = token });
}

void tokens_stop_waiting(struct token_waiter *waiter)
{
    if (waiter->token != NULL)
        TAILQ_REMOVE(&waiter->token->waiters, waiter, link);
    waiter->token = NULL;
}

struct loan tokens_lend(struct tokens *tokens, const struct supplier *supplier)
{
    const struct token *token = token_of(tokens, supplier);

    return (struct loan){ clock_monotonic() < token->expires_at ? string_copy(token->text) : NULL,
                          token->fetches };
}

void tokens_discard(struct tokens *tokens, const struct supplier *supplier, const struct loan *loan)
{
    struct token *token = token_of(tokens, supplier);

    if (token->fetches == loan->fetch)
        token->fresh_until = token->expires_at = 0;
}

struct tokens *tokens_new(struct event_base *loop, struct caller *caller)
{
    struct tokens *tokens = memory_new(1, sizeof *tokens);

    *tokens = (struct tokens){ .loop = loop, .caller = caller };
    return tokens;
}

static void token_free(void *arg)
{
    struct token *token = arg;

    if (token->fetch != NULL)
        call_interrupt(token->fetch);
    event_free(token->answer);
    free(token->text);
    free(token->cause);
    free(token);
}

void tokens_free(struct tokens *tokens)
{
    tdestroy(tokens->tree, token_free);
    free(tokens);
}
