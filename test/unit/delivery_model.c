/* Deliveries against simulated suppliers, with delays, lost replies, crashes, cancels, people and retries.
 *
 * A supplier does the worst that its settings allow: it lets requests land as late as `settle` says, forgets
 * a key the moment that `key_retention` is over, and may refuse an order once and take it the next time. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "test/unit/delivery_trial.h"

TestSuite(delivery_model, .timeout = 60);

enum { SUPPLIERS = 120, LIVES_EACH = 40, MAX_REQUESTS = 256, MAX_STEPS = 1000, MAX_RETRIES = 2 };

#define ORDER(status) "{\"order_id\": 7, \"supplier_order_id\": \"S-1\", \"status\": \"" status "\"}"

enum fate { FATE_NONE, FATE_REFUSED, FATE_PENDING, FATE_ORDERED };

/* A send that the supplier will process. */
struct request {
    usec lands_at;
    bool acknowledged, landed;
};

struct world {
    uint64_t seed, random;
    const struct supplier *supplier;
    struct trial trial;
    struct request requests[MAX_REQUESTS];
    int request_count;

    usec key_seen_at; /* 0 while the supplier does not know the key */
    enum fate fate;
    int orders;
    usec quiet_until; /* Retry-After */
    int sends_in_slot;
};

/* Not cr_assert(), which reports each success to the runner. */
#define require(world, condition)                                                                            \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            cr_assert_fail("seed %lu: not so: %s\n%s", (world)->seed, #condition,                            \
                           (world)->trial.task->progress);                                                   \
    } while (0)

static int64_t below(struct world *world, int64_t bound)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((world->random >> 16) % (uint64_t)bound);
}

static bool one_in(struct world *world, int64_t odds)
{
    return below(world, odds) == 0;
}

#define PICK(world, ...)                                                                                     \
    ((const char *[]){ __VA_ARGS__ })[below(world, COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

static struct settings *random_settings(struct world *world)
{
    struct buffer text = { 0 };

    buffer_add_string(&text, one_in(world, 4) ? "" : "query_url = http://127.0.0.1/{key}\n");
    buffer_add_string(&text, one_in(world, 4) ? "precheck_url = http://127.0.0.1/\n" : "");
    buffer_printf(&text, "key_retention = %s\n", PICK(world, "0", "0", "25s", "90s", "forever"));
    buffer_printf(&text, "settle = %s\n", PICK(world, "forever", "1s", "8s", "40s"));
    buffer_printf(&text, "max_sends = %s\n", PICK(world, "1", "2", "3"));
    buffer_printf(&text, "retry_schedule = %s\n", PICK(world, "", "1s, 2s", "5s, 10s, 30s, 1m"));

    struct settings *settings = trial_settings(text.bytes);
    buffer_free(&text);
    return settings;
}

/* The supplier. */

static void forget_old_key(struct world *world, usec moment)
{
    usec retention = world->supplier->key_retention;

    if (retention > 0 && world->key_seen_at != 0 && moment >= world->key_seen_at + retention) {
        world->key_seen_at = 0;
        world->fate = FATE_NONE;
    }
}

static enum fate land(struct world *world, struct request *request)
{
    request->landed = true;
    forget_old_key(world, request->lands_at);
    if (world->key_seen_at == 0)
        world->key_seen_at = request->lands_at;
    if (world->fate == FATE_ORDERED && world->supplier->key_retention > 0)
        return FATE_ORDERED;
    if (one_in(world, 3)) {
        if (world->fate != FATE_ORDERED)
            world->fate = FATE_REFUSED;
        return FATE_REFUSED;
    }
    world->orders++;
    return world->fate = FATE_ORDERED;
}

static struct request *next_to_land(struct world *world)
{
    struct request *next = NULL;

    for (struct request *request = world->requests; request < world->requests + world->request_count;
         request++)
        if (!request->landed && (next == NULL || request->lands_at < next->lands_at))
            next = request;
    return next;
}

static void catch_up(struct world *world)
{
    for (struct request *next; (next = next_to_land(world)) != NULL && next->lands_at <= world->trial.now;)
        land(world, next);
    forget_old_key(world, world->trial.now);
}

static void pass(struct world *world, usec span)
{
    world->trial.now += span;
    catch_up(world);
}

static struct request *enqueue(struct world *world, usec delay)
{
    require(world, world->request_count < MAX_REQUESTS);
    world->requests[world->request_count] = (struct request){ .lands_at = world->trial.now + delay };
    return &world->requests[world->request_count++];
}

static bool keys_expire(const struct world *world)
{
    return world->supplier->key_retention > 0 && world->supplier->key_retention < FOREVER;
}

/* With `settle` unset there is no bound, unless a key can expire: then nothing may outlast the window. */
static usec lateness(struct world *world)
{
    const struct supplier *supplier = world->supplier;
    usec bound = supplier->settle < FOREVER ? supplier->settle : keys_expire(world) ? 1 : HOUR;

    return one_in(world, 2) ? bound - 1 : below(world, bound);
}

static struct observation reply(int status, const char *body)
{
    return (struct observation){ .sent = true, .status = status, .output = span_of(body) };
}

static struct observation failure(struct world *world)
{
    struct observation seen = reply(503, "");

    if (one_in(world, 2))
        return (struct observation){ .ending = ENDING_DISCONNECTED, .sent = true };
    if (one_in(world, 2))
        return reply(200, "{\"order_id\": 8, \"supplier_order_id\": 1, \"status\": \"confirmed\"}");
    seen.retry_after = below(world, 3) * 4 * SECOND;
    return seen;
}

static struct observation serve_send(struct world *world)
{
    switch (below(world, 8)) {
    case 0:
        return (struct observation){ .ending = ENDING_CONNECT_FAILED };
    case 1:
        return reply(429, "");
    case 2:
        /* What it has acknowledged may take longer than `settle`, unless its key would expire meanwhile. */
        enqueue(world, lateness(world) + (keys_expire(world) ? 0 : below(world, 2) * MINUTE))->acknowledged =
            true;
        return reply(202, "");
    case 3:
        if (land(world, enqueue(world, 0)) == FATE_ORDERED)
            return reply(201, ORDER("confirmed"));
        return one_in(world, 2) ? reply(422, "") : reply(201, ORDER("rejected"));
    case 4:
    case 5:
        enqueue(world, one_in(world, 3) ? 0 : lateness(world));
        return failure(world);
    default:
        return failure(world);
    }
}

static struct observation serve_query(struct world *world)
{
    bool queued = false;

    for (int i = 0; i < world->request_count; i++)
        queued |= world->requests[i].acknowledged && !world->requests[i].landed;
    if (one_in(world, 4))
        return failure(world);
    if (world->fate == FATE_ORDERED)
        return reply(200, ORDER("confirmed"));
    if (queued)
        return one_in(world, 2) ? reply(200, ORDER("pending")) : reply(404, "");
    return world->fate == FATE_REFUSED ? reply(200, ORDER("rejected")) : reply(404, "");
}

/* The daemon. */

static void crash_in_call(struct world *world, bool sends)
{
    /* A frozen worker may still write, for as long as its window lasts. */
    if (sends && one_in(world, 2))
        enqueue(world, below(world, world->supplier->window) + lateness(world));
    pass(world, below(world, SECOND));
    trial_crash(&world->trial);
}

static void make_call(struct world *world)
{
    struct trial *trial = &world->trial;
    const struct action *action = &trial->step.action;
    bool sends = action->call == CALL_SEND;

    require(world, trial->now >= world->quiet_until);
    require(world, action->duration > 0 && action->duration <= world->supplier->window);
    if (one_in(world, 12)) {
        crash_in_call(world, sends);
        return;
    }
    if (one_in(world, 20) || (sends && trial->task->cancel_requested)) {
        trial_observe(trial, (struct observation){ .ending = ENDING_WITHHELD });
        return;
    }
    world->sends_in_slot += sends;
    require(world, world->sends_in_slot <= world->supplier->max_sends);

    usec took = below(world, one_in(world, 3) ? action->duration : MILLISECOND),
         before = below(world, took + 1);
    pass(world, before);

    struct observation seen = sends                        ? serve_send(world)
                              : action->call == CALL_QUERY ? serve_query(world)
                                                           : reply(one_in(world, 6)   ? 410
                                                                   : one_in(world, 4) ? 500
                                                                                      : 200,
                                                                   "");
    pass(world, took - before);
    world->quiet_until = trial->now + seen.retry_after;
    if (one_in(world, 20))
        trial->leaving = LEAVING_FOR_RELOAD;
    trial_observe(trial, seen);
}

static void wait_in_slot(struct world *world)
{
    struct trial *trial = &world->trial;

    if (one_in(world, 20)) {
        trial_crash(trial);
    } else if (trial->task->cancel_requested) {
        trial_observe(trial, (struct observation){ .ending = ENDING_INTERRUPTED });
    } else {
        pass(world, trial->step.action.duration);
        trial_observe(trial, (struct observation){ .ending = ENDING_COMPLETE });
    }
}

/* Looks at the supplier's books, but cannot see what is still on its way there, and never uses force. */
static void act_as_person(struct world *world)
{
    enum resolve_action action = (enum resolve_action)below(world, 4);

    pass(world, below(world, MINUTE));
    if (action == RESOLVE_CONFIRM || action == RESOLVE_ABANDON)
        action = world->orders > 0 ? RESOLVE_CONFIRM : RESOLVE_ABANDON;
    trial_resolve(&world->trial, action, false);
}

static void take_step(struct world *world)
{
    struct trial *trial = &world->trial;
    struct task *task = trial->task;
    bool was_cancelled = task->cancel_requested;

    trial->dice = (uint32_t)below(world, 1000);
    if (task->state == STATE_RUNNING && trial->step.action.type == ACTION_CALL) {
        make_call(world);
    } else if (task->state == STATE_RUNNING) {
        wait_in_slot(world);
    } else if (task->state == STATE_UNKNOWN && (task->due_at == 0 || one_in(world, 10))) {
        act_as_person(world);
    } else {
        pass(world,
             (task->due_at > trial->now ? task->due_at - trial->now : 0) + (one_in(world, 8) ? MINUTE : 0));
        world->sends_in_slot = 0;
        trial_claim(trial);
    }
    if (task->state == STATE_RUNNING && trial->step.action.type == ACTION_CALL)
        require(world, !was_cancelled || trial->step.action.call == CALL_QUERY);
}

static void check_claims(struct world *world)
{
    enum state state = world->trial.task->state;
    bool may_have_order = world->orders > 0 || next_to_land(world) != NULL;

    require(world, world->orders <= 1);
    if (state == STATE_SUCCEEDED)
        require(world, world->orders == 1);
    if (state == STATE_QUEUED || state == STATE_FAILED || state == STATE_CANCELLED)
        require(world, !may_have_order);
    if (may_have_order && state != STATE_SUCCEEDED && one_in(world, 8))
        require(world, strcmp(trial_shows(&world->trial, "/outcome"), "UNKNOWN") == 0);
}

static void run_task(struct world *world)
{
    struct trial *trial = &world->trial;
    int64_t patience = below(world, 4);

    for (int steps = 0; !state_is_terminal(trial->task->state); steps++) {
        require(world, steps < MAX_STEPS);
        if (trial_needs_person(trial) && patience-- == 0)
            break;
        take_step(world);
        if (one_in(world, 40) && !state_is_terminal(trial->task->state))
            trial_cancel(trial);
        check_claims(world);
    }
}

static enum state live(const struct supplier *supplier, struct settings *settings, uint64_t seed)
{
    struct world *world = memory_new(1, sizeof *world);
    struct trial *trial = &world->trial;

    world->seed = world->random = seed;
    world->supplier = supplier;
    trial_begin(trial, settings);
    run_task(world);
    for (int i = 0; i < MAX_RETRIES && trial->task->state >= STATE_FAILED && one_in(world, 2); i++) {
        if (strcmp(trial_shows(trial, "/outcome"), "REJECTED") == 0)
            world->key_seen_at = 0;
        world->fate = FATE_NONE;
        world->quiet_until = 0;
        pass(world, below(world, 30 * SECOND));
        trial_retry(trial);
        run_task(world);
    }
    pass(world, DAY);
    check_claims(world);

    enum state state = trial->task->state;
    trial_end(trial);
    free(world);
    return state;
}

Test(delivery_model, never_a_second_order_never_a_false_outcome_always_an_end)
{
    static struct world dealer = { .random = 1 };
    int endings[STATE_CANCELLED + 1] = { 0 };

    for (uint64_t i = 0; i < SUPPLIERS; i++) {
        struct settings *settings = random_settings(&dealer);

        for (uint64_t j = 0; j < LIVES_EACH; j++)
            endings[live(settings->catalog.suppliers, settings, i * LIVES_EACH + j)]++;
        settings_free(settings);
    }

    /* To call a person every time would be safe too. */
    for (enum state state = STATE_UNKNOWN; state <= STATE_CANCELLED; state++)
        cr_expect(endings[state] > SUPPLIERS, "few end as %s", state_name(state));
    cr_expect(endings[STATE_SUCCEEDED] > endings[STATE_UNKNOWN]);
}
