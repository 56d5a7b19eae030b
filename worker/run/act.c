#include "run/act.h"

#include <event2/event.h>

#include "action/call.h"
#include "action/child.h"
#include "base/loop_priority.h"
#include "base/memory.h"
#include "run/private.h"

static void on_observed(void *arg, const struct observation *seen)
{
    struct act *act = arg;

    act->action = NULL;
    act->call = NULL;
    act->child = NULL;
    if (act->observed != NULL)
        act->observed(act->arg, seen);
}

static void on_timer(evutil_socket_t socket, short what, void *arg)
{
    struct act *act = arg;
    usec left = act->began_at + act->action->duration - clock_monotonic();

    (void)socket, (void)what;
    if (left > 0) { /* libevent's clock is coarse */
        struct timeval delay = clock_timeval(left);
        evtimer_add(act->timer, &delay);
        return;
    }
    on_observed(act, &(struct observation){ .ending = ENDING_COMPLETE });
}

static void start_timer(struct act *act)
{
    struct timeval delay = clock_timeval(act->action->duration);

    if (act->timer == NULL) {
        act->timer = memory_require(evtimer_new(act->runner->setup.loop, on_timer, act));
        event_priority_set(act->timer, URGENT);
    }
    if (act->action->duration < FOREVER)
        evtimer_add(act->timer, &delay);
}

static void on_call_observed(void *arg, const struct observation *seen)
{
    struct act *act = arg;
    const struct lane *lane = act->lane;
    bool our_doing = seen->ending == ENDING_WITHHELD || seen->ending == ENDING_INTERRUPTED;
    usec now = clock_monotonic();

    if (lane->limited && !our_doing) {
        histogram_add(&counters_of_lane(lane->segment, lane->number)->calls, now - act->began_at);
        /* A precheck is answered by the user's own service, and says nothing of the supplier. */
        if (act->action->call != CALL_PRECHECK)
            lanes_report(lane->segment, lane->number, seen->ending == ENDING_COMPLETE && seen->status < 500,
                         now);
    }
    on_observed(act, seen);
}

static void start_call(struct act *act, const struct task *task, usec intended_at)
{
    const struct action *action = act->action;
    const struct lane *lane = act->lane;

    if (lane->limited && action->call != CALL_PRECHECK && act->calls++ > 0)
        lanes_charge(lane->segment, lane->number, lane->limits, 1, act->began_at);
    act->call = call_start(act->runner->caller,
                           &(struct call_request){ .action = action,
                                                   .order_id = task->draft.order_id,
                                                   .payload = task->draft.payload,
                                                   .not_after = intended_at + action->supplier->window,
                                                   .observed = on_call_observed,
                                                   .arg = act });
}

void act_start(struct act *act, const struct action *action, const struct task *task, usec intended_at)
{
    act->action = action;
    act->began_at = clock_monotonic();
    switch (action->type) {
    case ACTION_TIMER:
        start_timer(act);
        break;
    case ACTION_CALL:
        start_call(act, task, intended_at);
        break;
    case ACTION_CHILD:
        act->child = child_start(act->runner->setup.loop, action->command, task, on_observed, act);
        break;
    }
}

void act_interrupt(struct act *act)
{
    switch (act->action->type) {
    case ACTION_TIMER:
        evtimer_del(act->timer);
        on_observed(act, &(struct observation){ .ending = ENDING_INTERRUPTED });
        break;
    case ACTION_CALL:
        call_interrupt(act->call);
        break;
    case ACTION_CHILD:
        child_interrupt(act->child);
        break;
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
