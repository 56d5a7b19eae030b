#include "run/act.h"

#include <event2/event.h>
#include <stdlib.h>

#include "action/call.h"
#include "action/child.h"
#include "base/memory.h"

static void on_observed(void *arg, const struct observation *seen)
{
    struct act *act = arg;

    act->action = NULL;
    act->call = NULL;
    act->child = NULL;
    if (act->observed != NULL)
        act->observed(act->arg, seen);
}

static void set_timer(struct act *act)
{
    struct timeval delay = clock_timeval(act->ends_at - clock_monotonic());

    if (act->ends_at < FOREVER)
        evtimer_add(act->timer, &delay);
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct act *act = arg;

    (void)socket, (void)what;
    if (clock_monotonic() < act->ends_at) /* libevent's clock is coarse */
        set_timer(act);
    else
        on_observed(act, &(struct observation){ .ending = act->wait_ending });
}

static void wait_until(struct act *act, usec time, enum ending ending)
{
    if (act->timer == NULL) {
        act->timer = memory_require(evtimer_new(store_loop(act->means->store), on_timer, act));
        event_priority_set(act->timer, URGENT);
    }
    act->ends_at = time;
    act->wait_ending = ending;
    set_timer(act);
}

static void start_pace(struct act *act)
{
    usec time = grant_book_call(act->grant);

    wait_until(act, time < FOREVER ? time : 0, time < FOREVER ? ENDING_COMPLETE : ENDING_WITHHELD);
}

/* Returns how long the action took. */
static usec note_time_taken(const struct act *act)
{
    usec *usual = &act->grant->lane->target->usual_action, taken = clock_monotonic() - act->began_at;

    *usual += (taken - *usual) / 8;
    return taken;
}

static void report_call(const struct act *act, const struct observation *seen)
{
    if (!ending_is_ours(seen->ending))
        grant_report_call(act->grant, act->action->call, seen, note_time_taken(act));
}

static void on_call_observed(void *arg, const struct observation *seen)
{
    struct act *act = arg;
    struct loan loan = act->loan;
    struct observation with_token = *seen;

    act->loan.text = NULL;
    with_token.token = loan.text;
    if (loan.text != NULL && seen->status == 401)
        tokens_discard(act->tokens, act->action->supplier, &loan);
    report_call(act, seen);
    on_observed(act, &with_token);
    free(loan.text);
}

static void start_call(struct act *act, const struct task *task, usec intended_at)
{
    const struct action *action = act->action;
    const struct supplier *supplier = action->supplier;

    if (supplier->oauth_token_url != NULL && (act->loan = tokens_lend(act->tokens, supplier)).text == NULL) {
        wait_until(act, 0, ENDING_WITHHELD); /* It was lost while the intent was committed. */
        return;
    }

    struct call_request request = {
        .supplier = supplier,
        .message = message_for_call(action, &(struct message_parts){ task->draft.payload, task->traceparent,
                                                                     act->loan.text, clock_wall() }),
        .duration = action->duration,
        .not_after = intended_at + supplier->window,
        .observed = on_call_observed,
        .arg = act,
    };

    if (!request.message.bears_login) /* Then a 401 says nothing of the token: no fetch has this number. */
        act->loan.fetch = 0;
    act->grant->has_call = false;
    act->call =
        call_start(supplier->is_endpoint ? act->means->endpoint_caller : act->means->caller, &request);
}

/* A token server that fails counts against its supplier's health, so that it holds few slots. */
static void on_token_observed(void *arg, const struct observation *seen)
{
    struct act *act = arg;
    usec spacing = act->action->supplier->spacing;

    if (seen->ending != ENDING_COMPLETE)
        report_call(act, seen);
    else if (spacing > 0 && clock_monotonic() - act->began_at > spacing)
        act->grant->has_call = false; /* Its turn has passed, and all who waited must not call at once. */
    on_observed(act, seen);
}

static void on_child_observed(void *arg, const struct observation *seen)
{
    note_time_taken(arg);
    on_observed(arg, seen);
}

static void on_looked_up(void *arg, const struct problem *problem)
{
    struct act *act = arg;
    struct control_lookup *lookup = act->lookup;

    on_observed(arg, &(struct observation){ .ending = problem ? ENDING_WITHHELD : ENDING_COMPLETE,
                                            .control = lookup->found });
    task_free(lookup->found);
    free(lookup);
}

void act_start(struct act *act, const struct action *action, const struct task *task, usec intended_at)
{
    act->action = action;
    act->began_at = clock_monotonic();
    switch (action->type) {
    case ACTION_TIMER:
        wait_until(act, act->began_at + action->duration, ENDING_COMPLETE);
        break;
    case ACTION_PACE:
        start_pace(act);
        break;
    case ACTION_CALL:
        start_call(act, task, intended_at);
        break;
    case ACTION_GET_TOKEN:
        tokens_wait(act->tokens, action->supplier, &act->token_waiter, on_token_observed, act);
        break;
    case ACTION_CHILD:
        act->child =
            child_start(store_loop(act->means->store), action->command, task, on_child_observed, act);
        break;
    case ACTION_FAN_OUT:
        stretch_start(act->means->stretches, task, action, on_observed, act);
        break;
    case ACTION_FIND_CONTROL:
        act->lookup = memory_new(1, sizeof *act->lookup);
        act->lookup->transaction = (struct transaction){ .done = on_looked_up, .arg = act };
        store_find_control(act->means->store, act->means->query_link, act->lookup, task, &action->control);
        break;
    }
}

bool act_is_waiting(const struct act *act)
{
    return act->action->type == ACTION_TIMER || act->action->type == ACTION_PACE;
}

void act_interrupt(struct act *act)
{
    if (act->action->type == ACTION_PACE)
        grant_return_call(act->grant);
    if (act_is_waiting(act)) {
        evtimer_del(act->timer);
        on_observed(act, &(struct observation){ .ending = ENDING_INTERRUPTED });
    } else if (act->action->type == ACTION_GET_TOKEN) {
        tokens_stop_waiting(&act->token_waiter);
        on_observed(act, &(struct observation){ .ending = ENDING_INTERRUPTED });
    } else if (act->call != NULL) {
        call_interrupt(act->call);
    } else if (act->child != NULL) {
        child_interrupt(act->child);
    }
}

void act_free(struct act *act)
{
    act->observed = NULL;
    if (act->action != NULL)
        act_interrupt(act);
    if (act->timer != NULL)
        event_free(act->timer);
}
