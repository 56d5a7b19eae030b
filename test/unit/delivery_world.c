#include "test/unit/delivery_world.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/delivery/digest.h"

#define ORDER(status) "{\"order_id\": 7, \"supplier_order_id\": \"S-1\", \"status\": \"" status "\"}"

int64_t below(struct world *world, int64_t bound)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)((world->random >> 16) % (uint64_t)bound);
}

bool one_in(struct world *world, int64_t odds)
{
    return below(world, odds) == 0;
}

#define PICK(world, ...)                                                                                     \
    ((const char *[]){ __VA_ARGS__ })[below(world, COUNT_OF(((const char *[]){ __VA_ARGS__ })))]

void world_deal_settings(struct world *dealer, struct settings *variants[static VARIANTS])
{
    const char *query = one_in(dealer, 4) ? "" : "query_url = http://127.0.0.1/{key}\n";
    const char *precheck = one_in(dealer, 4) ? "precheck_url = http://127.0.0.1/\n" : "";
    const char *retention = PICK(dealer, "0", "0", "25s", "90s", "forever");
    const char *settle = PICK(dealer, "forever", "1s", "8s", "40s");
    const char *sends = PICK(dealer, "1", "2", "3");
    const char *schedule = PICK(dealer, "", "1s, 2s", "5s, 10s, 30s, 1m");
    const char *callbacks = PICK(dealer, "", "", TRIAL_CALLBACKS, TRIAL_CALLBACKS "callback_within = 45s\n");

    for (enum variant variant = VARIANT_FIRST; variant < VARIANTS; variant++) {
        struct buffer text = { 0 };

        buffer_printf(&text, "%s%smax_sends = %s\nretry_schedule = %s\n",
                      variant == VARIANT_MOVED ? "url = http://127.0.0.1/v2\n" : "", precheck, sends,
                      schedule);
        if (variant == VARIANT_WEBHOOK)
            buffer_add_string(&text, "contract = webhook\n");
        else
            buffer_printf(&text, "%s%skey_retention = %s\nsettle = %s\n", query, callbacks,
                          variant == VARIANT_REMEMBERS ? "forever" : retention,
                          variant == VARIANT_QUICK && strcmp(settle, "forever") != 0 ? "1ms" : settle);
        variants[variant] = trial_settings(text.bytes);
        buffer_free(&text);
    }
}

const struct supplier *world_supplier(const struct world *world)
{
    return world->trial.settings->catalog.suppliers;
}

static struct books *books_in_use(struct world *world)
{
    return &world->books[world->trial.settings == world->variants[VARIANT_MOVED]];
}

static void forget_old_key(struct books *books, usec moment)
{
    if (books->retention > 0 && moment >= books->key_seen_at + books->retention)
        *books = (struct books){ 0 };
}

static enum fate land(struct world *world, struct request *request)
{
    struct books *books = request->books;

    request->landed = true;
    forget_old_key(books, request->lands_at);
    if (books->key_seen_at == 0) {
        books->key_seen_at = request->lands_at;
        books->retention = request->retention;
    }
    if (books->fate == FATE_ORDERED && books->retention > 0)
        return request->fate = FATE_ORDERED;
    if (one_in(world, 3)) {
        if (books->fate != FATE_ORDERED)
            books->fate = FATE_REFUSED;
        return request->fate = FATE_REFUSED;
    }
    world->orders++;
    return request->fate = books->fate = FATE_ORDERED;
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

void world_pass(struct world *world, usec span)
{
    world->trial.now += span;
    for (struct request *next; (next = next_to_land(world)) != NULL && next->lands_at <= world->trial.now;)
        land(world, next);
    for (size_t i = 0; i < COUNT_OF(world->books); i++)
        forget_old_key(&world->books[i], world->trial.now);
}

bool world_may_have_order(struct world *world)
{
    return world->orders > 0 || next_to_land(world) != NULL;
}

bool world_has_queued(const struct world *world)
{
    bool queued = false;

    for (int i = 0; i < world->request_count; i++)
        queued |= world->requests[i].acknowledged && !world->requests[i].landed;
    return queued;
}

static struct request *enqueue(struct world *world, usec delay)
{
    require(world, world->request_count < MAX_REQUESTS);
    world->requests[world->request_count] =
        (struct request){ .books = books_in_use(world),
                          .lands_at = world->trial.now + delay,
                          .retention = world_supplier(world)->key_retention };
    digest_key(world->requests[world->request_count].key, world->trial.task);
    return &world->requests[world->request_count++];
}

static bool keys_expire(const struct world *world)
{
    usec retention = world->variants[VARIANT_FIRST]->catalog.suppliers->key_retention;

    return retention > 0 && retention < FOREVER;
}

bool world_shows_all(const struct world *world)
{
    const struct supplier *supplier = world_supplier(world);

    for (int i = 0; i < world->request_count; i++)
        if (world->requests[i].books != world->books)
            return false;
    return supplier->query_url != NULL && supplier->settle < FOREVER && !keys_expire(world);
}

/* With `settle` unset there is no bound, unless a key can expire: then nothing may outlast the window. */
static usec lateness(struct world *world)
{
    usec settle = world_supplier(world)->settle;
    usec bound = settle < FOREVER ? settle : keys_expire(world) ? 1 : HOUR;

    return one_in(world, 2) ? bound - 1 : below(world, bound);
}

void world_send_late(struct world *world)
{
    usec frozen = below(world, world_supplier(world)->window);

    enqueue(world, frozen + lateness(world));
}

static struct observation reply(int status, const char *body)
{
    return (struct observation){ .sent = true, .status = status, .output = span_of(body) };
}

static struct observation failure(struct world *world)
{
    struct observation seen = reply(one_in(world, 2) ? 503 : 500, "");

    if (one_in(world, 2))
        return (struct observation){ .ending = ENDING_DISCONNECTED, .sent = true };
    if (one_in(world, 6))
        return reply(200, "{\"order_id\": 8, \"supplier_order_id\": 1, \"status\": \"confirmed\"}");
    seen.retry_after = below(world, 3) * 4 * SECOND;
    return seen;
}

/* What it has answered with a 2xx may take longer than `settle`, unless its key would expire meanwhile. */
static struct observation accept_for_later(struct world *world)
{
    usec backlog = keys_expire(world) ? 0 : below(world, 2) * MINUTE;

    enqueue(world, lateness(world) + backlog)->acknowledged = true;
    return one_in(world, 2) ? reply(202, "") : reply(201, "OK");
}

static struct observation serve_send(struct world *world)
{
    switch (below(world, 8)) {
    case 0:
        return (struct observation){ .ending = ENDING_CONNECT_FAILED };
    case 1:
        return reply(429, "");
    case 2:
        return accept_for_later(world);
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

static struct observation serve_query(struct world *world, bool is_control)
{
    enum fate fate = books_in_use(world)->fate;
    char key[KEY_DIGITS + 1];

    /* With no control, nothing could tell a gateway's JSON from the supplier's. */
    if (world->gateway_lies)
        return reply(404, world->has_control ? "{\"message\": \"no route\"}" : "404 page not found");
    if (one_in(world, 4))
        return failure(world);
    if (is_control)
        return reply(200, TRIAL_CONTROL_REPLY);
    digest_key(key, world->trial.task);
    if (strcmp(key, world->trial.step.action.key) != 0)
        return reply(404, "");
    if (fate == FATE_ORDERED)
        return reply(200, ORDER("confirmed"));
    if (world_has_queued(world))
        return one_in(world, 2) ? reply(200, ORDER("pending")) : reply(404, "");
    return fate == FATE_REFUSED ? reply(200, ORDER("rejected")) : reply(404, "");
}

struct observation world_serve(struct world *world)
{
    enum call_type call = world->trial.step.action.call;

    if (call == CALL_SEND)
        return serve_send(world);
    if (call != CALL_PRECHECK)
        return serve_query(world, call == CALL_CONTROL);
    if (one_in(world, 6))
        return reply(410, "");
    return reply(one_in(world, 4) ? 500 : 200, "");
}

char *world_callback(struct world *world)
{
    if (world->request_count == 0)
        return NULL;

    const struct request *request = &world->requests[below(world, world->request_count)];
    const char *status = !request->landed || one_in(world, 4) ? "pending"
                         : request->fate == FATE_ORDERED      ? "confirmed"
                                                              : "rejected";

    /* A retry shares its order id, so the store would find that ambiguous. */
    if (world->trial.task->relation != RELATION_RETRY && one_in(world, 3))
        return string_format(ORDER("%s"), status);
    return string_format("{\"idempotency_key\": \"%s\", \"supplier_order_id\": \"S-1\", \"status\": \"%s\"}",
                         request->key, status);
}
