/* Deliveries in a simulated world: delays, lost replies, crashes, cancels and retries; settings that change,
 * a clock that steps and a store that is rewound; people whose requests come late or twice;
 * and callbacks that are early, late, repeated, contradicting or forged. */
#include <stdlib.h>
#include <string.h>

#include "api/proof.h"
#include "base/memory.h"
#include "task/delivery/callback.h"
#include "test/unit/delivery_world.h"

TestSuite(delivery_model, .timeout = 60);

enum { SUPPLIERS = 120, LIVES_EACH = 60, MAX_STEPS = 1000, MAX_RETRIES = 2 };

struct life {
    struct world world;
    usec quiet_until; /* Retry-After */
    int sends_in_slot;

    struct task *backup;
    bool rewound;
    bool needs_force; /* nothing may be sent before a person forces it */

    bool has_request; /* one that may yet arrive, or arrive again */
    struct resolution request;
};

/* ---- callbacks */

/* How many of each sort have been met. */
static struct {
    int early, late, repeated, contradicting;
} callbacks;

/* Whoever lacks the secret gets no further than the proof. One who has it may still name another order. */
static void forge_callback(struct world *world)
{
    static const char *const strangers[] = {
        "{\"order_id\": 8, \"supplier_order_id\": 1, \"status\": \"confirmed\"}",
        "{\"order_id\": 7, \"idempotency_key\": \"00000000000000000000000000000000\", \"status\": "
        "\"rejected\"}",
        "{\"supplier_order_id\": 1, \"status\": \"confirmed\"}",
    };
    const char *body = strangers[below(world, COUNT_OF(strangers))];
    struct proof guess = { "id", "0", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" };
    struct problem problem;

    require(world, !proof_check(world_supplier(world), &guess, span_of(body), 0, &problem));
    require(world, trial_call_back(&world->trial, body) != NULL);
}

/* Returns whether it changed the task, whose worker has then lost it. */
static bool call_back(struct world *world)
{
    struct trial *trial = &world->trial;
    bool was_running = trial->task->state == STATE_RUNNING, was_over = state_is_terminal(trial->task->state);

    if (!supplier_takes_callbacks(world_supplier(world)) || !one_in(world, 6))
        return false;
    forge_callback(world);

    char *body = world_callback(world);
    bool changed = body != NULL && trial_call_back(trial, body) == NULL;

    require(world, !(changed && was_over));
    if (changed) {
        require(world, trial_call_back(trial, body) != NULL);
        callbacks.repeated++;
        callbacks.early += was_running;
        callbacks.late += !was_running;
    }
    free(body);
    return changed;
}

/* A supplier that goes back on its word changes no finished task, but makes its retry unsafe. */
static void contradict(struct world *world)
{
    struct trial *trial = &world->trial;
    enum state state = trial->task->state;
    struct problem problem;

    if (!supplier_takes_callbacks(world_supplier(world)) || !state_is_terminal(state))
        return;

    char *body =
        string_format("{\"idempotency_key\": \"%s\", \"supplier_order_id\": 2, \"status\": \"%s\"}",
                      trial_shows(trial, "/key"), state == STATE_SUCCEEDED ? "rejected" : "confirmed");
    require(world, span_is(span_of(trial_call_back(trial, body)), CALLBACK_CONFLICT));
    require(world, trial->task->state == state && !task_is_safe_to_retry(trial->task, &problem));
    callbacks.contradicting++;
    free(body);
}

/* ---- the daemon */

static void make_call(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    const struct action *action = &trial->step.action;
    const struct supplier *supplier = world_supplier(world);
    bool sends = action->call == CALL_SEND;

    require(world, trial->now >= life->quiet_until);
    require(world, action->duration > 0 && action->duration <= supplier->window);
    require(world, !sends || !life->needs_force);
    require(world, !sends || supplier->contract == CONTRACT_ORDER);
    if (one_in(world, 12)) {
        if (sends && one_in(world, 2))
            world_send_late(world);
        world_pass(world, below(world, SECOND));
        trial_crash(trial);
        return;
    }
    if (one_in(world, 20) || (sends && trial->task->cancel_requested)) {
        trial_observe(trial, (struct observation){ .ending = ENDING_WITHHELD });
        return;
    }
    life->sends_in_slot += sends;
    require(world, life->sends_in_slot <= supplier->max_sends);

    usec took = below(world, one_in(world, 3) ? action->duration : MILLISECOND);
    usec before = below(world, took + 1);
    world_pass(world, before);

    struct observation seen = world_serve(world);
    world_pass(world, took - before);
    if (call_back(world)) /* It overtakes the reply, which nobody sees. */
        return;
    life->quiet_until = trial->now + seen.retry_after;
    if (one_in(world, 20))
        trial->leaving = LEAVING_FOR_RELOAD;
    trial->throttled = one_in(world, 8);
    trial_observe(trial, seen);
}

static void wait_in_slot(struct world *world)
{
    struct trial *trial = &world->trial;
    bool is_timer = trial_is_doing(trial, ACTION_TIMER);

    if (one_in(world, 20)) {
        trial_crash(trial);
    } else if (is_timer ? trial->task->cancel_requested : one_in(world, 4)) {
        trial_observe(trial, (struct observation){ .ending = ENDING_WITHHELD });
    } else if (trial_is_doing(trial, ACTION_FIND_CONTROL)) {
        trial_offer_control(trial, world->has_control);
    } else {
        world_pass(world, is_timer ? trial->step.action.duration : below(world, 20 * SECOND));
        trial->throttled &= is_timer;
        trial_observe(trial, (struct observation){ .ending = ENDING_COMPLETE });
    }
}

static void claim(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    usec wait = trial->task->due_at - trial->now;

    /* Not between an absence and its control: no test could see through that. Retention may take controls. */
    if (wait > 0 && one_in(world, 3)) {
        world->gateway_lies = one_in(world, 2);
        world->has_control = !one_in(world, 3);
    }
    world_pass(world, (wait > 0 ? wait : 0) + (one_in(world, 8) ? MINUTE : 0));
    life->sends_in_slot = 0;
    trial_claim(trial);
}

/* ---- what changes around it */

/* A webhook that is sent may be sent again, so that contract is met only by doubt that must hold it back. */
static void change_settings(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    enum variant variant = one_in(world, 3) ? VARIANT_FIRST : (enum variant)below(world, VARIANTS);
    bool is_held = !life->rewound && trial->task->state == STATE_UNKNOWN &&
                   !strstr(trial->task->progress, "\"permit\":2");

    if (!life->rewound && (variant != VARIANT_WEBHOOK || is_held))
        trial->settings = world->variants[variant];
}

static void restore_backup(struct life *life)
{
    struct trial *trial = &life->world.trial;
    int32_t rewinds = trial->task->rewinds;

    task_free(trial->task);
    trial->task = life->backup;
    trial->task->rewinds = rewinds;
    trial->settings = life->world.variants[VARIANT_FIRST];
    trial_rewind(trial);
    life->backup = NULL;
    life->rewound = life->needs_force = true;
    life->has_request = false;
    life->quiet_until = 0;
}

static void disturb(struct life *life)
{
    struct world *world = &life->world;
    struct task *task = world->trial.task;
    bool is_open = !state_is_terminal(task->state);

    if (one_in(world, 15))
        trial_step_clock(&world->trial, below(world, 2 * HOUR) - HOUR);
    if (is_open && task->state != STATE_RUNNING && one_in(world, 5))
        change_settings(life);
    if (is_open && life->backup == NULL && one_in(world, 20))
        life->backup = task_copy(task);
    else if (life->backup != NULL && one_in(world, 6))
        restore_backup(life);
    else if (is_open && one_in(world, 40))
        trial_cancel(&world->trial);
}

/* ---- people */

static void send_request(struct life *life)
{
    struct world *world = &life->world;
    bool forces_send = life->request.force && life->request.action == RESOLVE_RESEND;

    if (forces_send && world_supplier(world)->contract == CONTRACT_WEBHOOK)
        return;
    if (trial_resolve(&world->trial, life->request) != NULL || !life->request.force)
        return;
    life->needs_force = life->request.action == RESOLVE_ABANDON;
}

/* The last step of a restore, by one who has looked at nothing. Only a lost 2xx is beyond what can be known.
 */
static bool resend_in_bulk(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    bool has_lost_2xx = world_has_queued(world) && !strstr(trial->task->progress, "\"got_2xx\"") &&
                        !strstr(trial->task->progress, "\"acknowledged\"");

    if (strcmp(trial_shows(trial, "/reason"), "restored") != 0 || !world_shows_all(world) || has_lost_2xx)
        return false;
    if (trial_resolve(trial, (struct resolution){ .action = RESOLVE_RESEND, .force = true }) != NULL)
        return false;
    life->needs_force = false;
    return true;
}

/* Sees the supplier's books, but not what is still on its way there. So force is used only by one who has
 * made sure of that too. That is true when it is decided, and need not be when the request arrives. */
static void act_as_person(struct life *life)
{
    struct world *world = &life->world;
    enum resolve_action action = (enum resolve_action)below(world, RESOLVE_RESEND + 1);

    world_pass(world, below(world, MINUTE));
    if (life->rewound && one_in(world, 2) && resend_in_bulk(life))
        return;
    if (life->has_request && one_in(world, 2)) {
        send_request(life);
        return;
    }
    if (action <= RESOLVE_REJECT && world->orders > 0)
        action = RESOLVE_CONFIRM;
    else if (action <= RESOLVE_REJECT && world_has_queued(world))
        action = RESOLVE_QUERY;
    else if (action == RESOLVE_CONFIRM)
        action = RESOLVE_RESEND;

    life->request = (struct resolution){ .action = action, .has_attempt = !one_in(world, 3) };
    life->request.force = !world_may_have_order(world) && action != RESOLVE_QUERY && one_in(world, 2);
    life->request.attempt = trial_last_attempt(&world->trial);

    /* What the books showed may have changed by then, with no attempt to tell of it. */
    bool may_be_late = life->request.has_attempt && (life->request.force || action >= RESOLVE_QUERY);
    if (!may_be_late || !one_in(world, 4))
        send_request(life);

    /* Without a number, only a forced resend that has arrived is known again. */
    life->has_request = may_be_late || (action == RESOLVE_RESEND && life->request.force &&
                                        strstr(world->trial.task->progress, "forced_resend") != NULL);
}

/* ---- a life */

static void take_step(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    struct task *task = trial->task;
    bool was_cancelled = task->cancel_requested;

    trial->dice = (uint32_t)below(world, 1000);
    if (trial_is_doing(trial, ACTION_CALL))
        make_call(life);
    else if (task->state == STATE_RUNNING)
        wait_in_slot(world);
    else if (task->state == STATE_UNKNOWN && task->progress != NULL &&
             (task->due_at == 0 || one_in(world, 10)))
        act_as_person(life);
    else
        claim(life);
    if (was_cancelled && trial_is_doing(trial, ACTION_CALL))
        require(world, trial->step.action.call == CALL_QUERY || trial->step.action.call == CALL_CONTROL);
}

static void check_claims(struct world *world)
{
    enum state state = world->trial.task->state;
    bool may_have_order = world_may_have_order(world);

    require(world, world->orders <= 1);
    if (state == STATE_SUCCEEDED)
        require(world, world->orders == 1);
    if (state == STATE_QUEUED || state == STATE_FAILED || state == STATE_CANCELLED)
        require(world, !may_have_order);
    if (may_have_order && state != STATE_SUCCEEDED && one_in(world, 8))
        require(world, strcmp(trial_shows(&world->trial, "/outcome"), "UNKNOWN") == 0);
}

static void run_task(struct life *life)
{
    struct world *world = &life->world;
    struct trial *trial = &world->trial;
    int64_t patience = below(world, 6);

    for (int steps = 0; !state_is_terminal(trial->task->state); steps++) {
        require(world, steps < MAX_STEPS);
        if (trial_needs_person(trial) && patience-- == 0)
            break;
        take_step(life);
        check_claims(world);
        disturb(life);
        check_claims(world);
        call_back(world);
        check_claims(world);
    }
    task_free(life->backup);
    life->backup = NULL;
}

static void retry(struct life *life)
{
    struct world *world = &life->world;

    if (strcmp(trial_shows(&world->trial, "/outcome"), "REJECTED") == 0) {
        life->needs_force = false;
        life->quiet_until = 0;
    }
    memset(world->books, 0, sizeof world->books);
    life->has_request = false;
    world->trial.settings = world->variants[VARIANT_FIRST];
    world_pass(world, below(world, 30 * SECOND));
    trial_retry(&world->trial);
}

static enum state live(struct settings *const *variants, uint64_t seed)
{
    struct life *life = memory_new(1, sizeof *life);
    struct world *world = &life->world;
    struct trial *trial = &world->trial;

    world->seed = world->random = seed;
    world->variants = variants;
    world->has_control = !one_in(world, 3);
    world->gateway_lies = one_in(world, 5);
    trial_begin(trial, variants[VARIANT_FIRST]);
    if (one_in(world, 10))
        life->backup = task_copy(trial->task);
    run_task(life);
    for (int i = 0; i < MAX_RETRIES && trial->task->state >= STATE_FAILED && one_in(world, 2); i++) {
        retry(life);
        run_task(life);
    }
    world_pass(world, DAY);
    check_claims(world);
    contradict(world);

    enum state state = trial->task->state;
    trial_end(trial);
    free(life);
    return state;
}

Test(delivery_model, never_a_second_order_never_a_false_outcome_always_an_end)
{
    static struct world dealer = { .random = 1 };
    int endings[STATE_CANCELLED + 1] = { 0 };

    for (uint64_t i = 0; i < SUPPLIERS; i++) {
        struct settings *variants[VARIANTS];

        world_deal_settings(&dealer, variants);
        for (uint64_t j = 0; j < LIVES_EACH; j++)
            endings[live(variants, i * LIVES_EACH + j)]++;
        for (size_t j = 0; j < VARIANTS; j++)
            settings_free(variants[j]);
    }

    /* To call a person every time would be safe too. */
    for (enum state state = STATE_UNKNOWN; state <= STATE_CANCELLED; state++)
        cr_expect(endings[state] > SUPPLIERS, "few end as %s", state_name(state));
    cr_expect(endings[STATE_SUCCEEDED] > endings[STATE_UNKNOWN], "%d succeed, and %d stay Unknown",
              endings[STATE_SUCCEEDED], endings[STATE_UNKNOWN]);
    cr_expect(callbacks.early > SUPPLIERS && callbacks.late > SUPPLIERS && callbacks.repeated > SUPPLIERS &&
              callbacks.contradicting > SUPPLIERS);
}
