#include "master/cli/try/roundtrip.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/loop_priority.h"
#include "base/memory.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"

struct channel {
    const struct supplier *supplier;
    struct event_base *loop;
    struct caller *caller;
    struct tokens *tokens;
    usec next_call;
    struct roundtrip *waiting; /* NULL once what it waits for was observed */
};

struct channel *channel_new(const struct supplier *supplier)
{
    struct channel *channel = memory_new(1, sizeof *channel);

    channel->supplier = supplier;
    channel->loop = memory_require(event_base_new());
    event_base_priority_init(channel->loop, LOOP_PRIORITIES);
    channel->caller = caller_new(channel->loop);
    channel->tokens = tokens_new(channel->loop, channel->caller);
    return channel;
}

void channel_free(struct channel *channel)
{
    tokens_free(channel->tokens);
    caller_free(channel->caller);
    event_base_free(channel->loop);
    free(channel);
}

void channel_hold(struct channel *channel, usec until)
{
    channel->next_call = MAX(channel->next_call, until);
}

static void await_turn(struct channel *channel)
{
    for (usec left; (left = channel->next_call - clock_monotonic()) > 0;) {
        struct timeval delay = clock_timeval(left);

        event_base_loopexit(channel->loop, &delay);
        event_base_dispatch(channel->loop);
    }
}

static void await_observation(struct channel *channel, struct roundtrip *roundtrip)
{
    for (channel->waiting = roundtrip; channel->waiting != NULL;)
        event_base_loop(channel->loop, EVLOOP_ONCE);
}

static void on_token(void *arg, const struct observation *seen)
{
    struct channel *channel = arg;

    if (seen->ending == ENDING_COMPLETE)
        channel->waiting->token = tokens_lend(channel->tokens, channel->supplier).text;
    else
        channel->waiting->token_failure = span_copy(seen->errors);
    channel->waiting = NULL;
}

bool roundtrip_prepare(struct roundtrip *roundtrip, struct channel *channel, const char *reference)
{
    const struct supplier *supplier = roundtrip->supplier;
    const struct task *task = roundtrip->task;
    struct token_waiter waiter;

    await_turn(channel);
    if (supplier->oauth_token_url != NULL) {
        tokens_wait(channel->tokens, supplier, &waiter, on_token, channel);
        await_observation(channel, roundtrip);
        if (roundtrip->token == NULL)
            return false;
    }

    struct action action = { .type = ACTION_CALL,
                             .call = roundtrip->call,
                             .supplier = supplier,
                             .order_id = task->draft.order_id,
                             .reference = string_copy(reference),
                             .params = task->draft.params };

    digest_key_as(action.key, task, supplier->key_format);
    digest_key_as(roundtrip->key, task, supplier->key_format);
    roundtrip->request =
        message_for_call(&action, &(struct message_parts){ task->draft.payload, task->traceparent,
                                                           roundtrip->token, clock_wall() });
    free(action.reference);
    return true;
}

static void on_reply(void *arg, const struct observation *seen)
{
    struct channel *channel = arg;
    struct roundtrip *roundtrip = channel->waiting;

    if (seen->output.size > 0)
        buffer_add_span(&roundtrip->body, seen->output);
    roundtrip->location = string_copy(seen->location);
    roundtrip->seen = (struct observation){ .ending = seen->ending,
                                            .sent = seen->sent,
                                            .status = seen->status,
                                            .output = buffer_span(&roundtrip->body),
                                            .location = roundtrip->location,
                                            .token = roundtrip->token };
    channel->waiting = NULL;
}

void roundtrip_perform(struct roundtrip *roundtrip, struct channel *channel)
{
    const struct supplier *supplier = roundtrip->supplier;
    usec duration =
        roundtrip->call == CALL_SEND ? supplier->window : supplier->connect_timeout + supplier->read_timeout;

    roundtrip->began = clock_monotonic();
    channel_hold(channel, roundtrip->began + supplier->spacing);
    call_start(channel->caller, &(struct call_request){ .supplier = supplier,
                                                        .message = roundtrip->request,
                                                        .duration = duration,
                                                        .not_after = FOREVER,
                                                        .observed = on_reply,
                                                        .arg = channel });
    roundtrip->request = (struct message){ 0 };
    await_observation(channel, roundtrip);
    roundtrip->ended = clock_monotonic();

    roundtrip->reading =
        reading_of(supplier, roundtrip->task, roundtrip->call, supplier->key_format, &roundtrip->seen);
    roundtrip->shown = shown_in(supplier, roundtrip_order_pointer(roundtrip), roundtrip->seen.output);
}

void roundtrip_free(struct roundtrip *roundtrip)
{
    shown_free(&roundtrip->shown);
    buffer_free(&roundtrip->body);
    free(roundtrip->reading.reference);
    free(roundtrip->location);
    free(roundtrip->token);
    free(roundtrip->token_failure);
}

const char *roundtrip_order_setting(const struct roundtrip *roundtrip)
{
    return roundtrip->call == CALL_SEND ? "send_at" : "query_at";
}

const char *roundtrip_order_pointer(const struct roundtrip *roundtrip)
{
    return roundtrip->call == CALL_SEND ? roundtrip->supplier->send_at : roundtrip->supplier->query_at;
}

char *roundtrip_quote(const struct roundtrip *roundtrip, struct span words)
{
    return quote_supplier(roundtrip->supplier, roundtrip->token, words, 1);
}
