#include "test/stub/shop.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define BY_KEY "/orders/by-key/"
#define SEARCH "/orders/search/"

/* Each reply is an object that shop_serve() opens and closes. */
static void refuse(struct exchange *exchange, int status, const char *error)
{
    exchange->status = status;
    json_put_text(&exchange->reply, "error", error);
}

static void put_order(struct buffer *out, const struct order *order, const char *order_id)
{
    json_put_text(out, "order_id", order_id);
    json_put_text(out, "idempotency_key", order->key);
    json_put_text(out, "supplier_order_id", order->reference);
}

static void show_order(struct exchange *exchange, int status, const struct order *order)
{
    char *shown_id = string_format("%s%s", exchange->fault.wrong_order ? "not-" : "", order->order_id);

    exchange->status = exchange->fault.status ? exchange->fault.status : status;
    json_put_text(&exchange->reply, "status", exchange->status == 202 ? "accepted" : "confirmed");
    put_order(&exchange->reply, order, shown_id);
    free(shown_id);
}

/* True if the fault has an error for a reply, which is then given. */
static bool fails_by_fault(struct exchange *exchange)
{
    bool fails = exchange->fault.refuses || exchange->fault.status >= 400;

    if (fails)
        refuse(exchange, exchange->fault.status ? exchange->fault.status : 500, exchange->fault.mode);
    return fails;
}

static const char *supplier_of(const struct exchange *exchange)
{
    const char *supplier = header_value(exchange->request, "Supplier-Id");

    return supplier ? supplier : "default";
}

/* To free. NULL if the body has none. */
static char *order_id_in(struct span body)
{
    struct problem problem;
    struct json *root = json_parse(body, 1, &problem);
    const struct json *value = json_member(root, "order_id");
    char *order_id = value != NULL && value->type == JSON_NUMBER ? span_copy(value->raw) : json_text(value);

    free(root);
    return order_id;
}

/* A body that names a fault gets it every time, and uses up none that is armed. */
static struct fault fault_of_send(struct shop *shop, const struct exchange *exchange)
{
    struct problem problem;
    struct span body = body_of(exchange->request);
    bool may_name = memmem(body.at, body.size, "stub_fault", strlen("stub_fault")) != NULL;
    struct json *root = may_name ? json_parse(body, 1, &problem) : NULL;
    struct fault fault;

    if (!fault_named(json_member(root, "stub_fault"), &fault))
        fault = faults_take(&shop->faults, false);
    free(root);
    return fault;
}

static char *digest_of(struct span body)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    struct buffer hex = { 0 };

    SHA256((const unsigned char *)body.at, body.size, digest);
    buffer_add_hex(&hex, digest, sizeof digest);
    return buffer_take(&hex);
}

static void book_order(struct shop *shop, struct exchange *exchange, const char *key, const char *order_id)
{
    char *digest = digest_of(body_of(exchange->request));
    struct order *order =
        shop->keeps_duplicates ? NULL : ledger_find(shop->ledger, supplier_of(exchange), key);

    exchange->committed = order == NULL;
    if (order == NULL)
        order = ledger_add(shop->ledger, supplier_of(exchange), key, order_id, digest);
    else
        ledger_repeat(shop->ledger, order);

    if (strcmp(order->digest, digest) != 0)
        refuse(exchange, 409, "this key was used with another body");
    else if (!fails_by_fault(exchange))
        show_order(exchange, exchange->committed ? 201 : 200, order);
    free(digest);
}

static void take_order(struct shop *shop, struct exchange *exchange)
{
    const char *key = header_value(exchange->request, "Idempotency-Key");
    char *order_id = order_id_in(body_of(exchange->request));

    exchange->fault = fault_of_send(shop, exchange);
    if (exchange->fault.refuses)
        fails_by_fault(exchange);
    else if (key == NULL || *key == '\0')
        refuse(exchange, 400, "there is no Idempotency-Key header");
    else if (order_id == NULL)
        refuse(exchange, 400, "the body is no JSON object with an order_id");
    else
        book_order(shop, exchange, key, order_id);
    free(order_id);
}

static const struct order *order_below(const char *prefix, const struct shop *shop,
                                       const struct exchange *exchange)
{
    char *key = memory_require(evhttp_uridecode(exchange->path + strlen(prefix), false, NULL));
    const struct order *order = ledger_find(shop->ledger, supplier_of(exchange), key);

    free(key);
    return order;
}

static void look_up_order(struct shop *shop, struct exchange *exchange)
{
    const struct order *order = order_below(BY_KEY, shop, exchange);

    exchange->fault = faults_take(&shop->faults, true);
    if (fails_by_fault(exchange))
        return;
    if (order == NULL)
        refuse(exchange, 404, "there is no order with this key");
    else
        show_order(exchange, 200, order);
}

static void search_orders(struct shop *shop, struct exchange *exchange)
{
    const struct order *order = order_below(SEARCH, shop, exchange);

    exchange->fault = faults_take(&shop->faults, true);
    if (fails_by_fault(exchange))
        return;
    json_add_name(&exchange->reply, "data");
    buffer_add_string(&exchange->reply, order ? "[{" : "[");
    if (order != NULL)
        show_order(exchange, 200, order);
    buffer_add_string(&exchange->reply, order ? "}]" : "]");
}

static void take_webhook(struct shop *shop, struct exchange *exchange)
{
    exchange->fault = fault_of_send(shop, exchange);
    if (fails_by_fault(exchange))
        return;
    exchange->status = exchange->fault.status ? exchange->fault.status : 200;
    json_put_text(&exchange->reply, "status", "received");
}

static void show_ledger(struct shop *shop, struct exchange *exchange)
{
    struct buffer *out = &exchange->reply;

    json_add_name(out, "orders");
    buffer_add_char(out, '[');
    for (const struct order *order = ledger_first(shop->ledger); order != NULL; order = order->next) {
        buffer_add_char(out, '{');
        json_put_text(out, "supplier", order->supplier);
        put_order(out, order, order->order_id);
        json_put_integer(out, "requests", order->requests);
        buffer_add_string(out, order->next ? "}," : "}");
    }
    buffer_add_char(out, ']');
}

static void show_requests(struct shop *shop, struct exchange *exchange)
{
    json_put_integer(&exchange->reply, "held", (int64_t)outbox_held(shop->outbox));
    json_add_name(&exchange->reply, "requests");
    journal_write(&shop->journal, &exchange->reply);
}

static void arm_fault(struct shop *shop, struct exchange *exchange)
{
    struct problem problem;
    struct json *order = json_parse(body_of(exchange->request), 1, &problem);

    if (order != NULL && faults_arm(&shop->faults, order, &problem))
        json_put_text(&exchange->reply, "status", "armed");
    else
        refuse(exchange, 400, problem.detail);
    free(order);
}

static void release_replies(struct shop *shop, struct exchange *exchange)
{
    json_put_integer(&exchange->reply, "released", (int64_t)outbox_held(shop->outbox));
    outbox_release(shop->outbox);
}

static const struct route {
    const char *method, *path; /* a final slash stands for every path below */
    void (*answer)(struct shop *shop, struct exchange *exchange);
    bool controls; /* it is the tester's, and stays out of the journal */
} routes[] = {
    { "POST", "/orders", take_order, false },      { "GET", BY_KEY, look_up_order, false },
    { "POST", "/webhook", take_webhook, false },   { "GET", "/ledger", show_ledger, true },
    { "GET", "/requests", show_requests, true },   { "POST", "/faults", arm_fault, true },
    { "POST", "/release", release_replies, true }, { "GET", SEARCH, search_orders, false },
};

static const struct route *find_route(const char *method, const char *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t size = strlen(route->path);

        if (strcmp(route->method, method) == 0 && strncmp(route->path, path, size) == 0 &&
            (path[size] == '\0' || path[size - 1] == '/'))
            return route;
    }
    return NULL;
}

void shop_serve(struct evhttp_request *request, void *arg)
{
    struct shop *shop = arg;
    struct exchange *exchange = memory_new(1, sizeof *exchange);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));

    *exchange = (struct exchange){ request, path ? path : "", clock_monotonic(), .status = 200 };
    const struct route *route = find_route(method_name(request), exchange->path);

    buffer_add_char(&exchange->reply, '{');
    if (route == NULL)
        refuse(exchange, 404, "there is no such path");
    else
        route->answer(shop, exchange);
    buffer_add_string(&exchange->reply, "}\n");
    if (route == NULL || !route->controls)
        journal_add(&shop->journal, exchange);
    outbox_add(shop->outbox, exchange);
}
