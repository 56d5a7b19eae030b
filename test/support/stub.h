/* support/stub.h - taskwell-stub as the supplier, and its ledger as the judge.
 *
 *     daemon_start("[supplier.acme]\n%skey_retention = forever", stub->supplier) */
#pragma once

#include "test/support/client.h"

struct stub {
    int port;
    const char *url;      /* http://127.0.0.1:port; it serves /orders, /orders/by-key/{key} and /webhook */
    const char *supplier; /* the settings `url` and `query_url`, each with its newline */
    const char *ledger_file, *log_file;
    bool keeps_duplicates;
    pid_t pid; /* 0 while it is down */
};

struct stub *stub_start(void);

/* A supplier for which every POST is a new order, so that a second send cannot hide. */
struct stub *stub_start_keeping_duplicates(void);

void stub_kill(struct stub *stub);
void stub_restart(struct stub *stub); /* on the same port and ledger */

/* Arms the next `count` requests that the mode applies to, after those already armed. The `query_` modes
 * apply to look-ups and all others to POSTs, webhooks included. A count of 0 disarms the mode. */
void stub_fault(const struct stub *stub, const char *mode, int count);

/* The same with more members, as in "'status': 404, 'body': ''". */
void stub_fault_with(const struct stub *stub, const char *mode, int count, const char *members);

/* A count that no story uses up. */
enum { EVERY_TIME = 1000000 };

/* Lets go the replies that `slow` holds. stub_held() counts them. */
void stub_release(const struct stub *stub);
int stub_held(const struct stub *stub);

/* {"orders": [{"supplier", "idempotency_key", "order_id", "supplier_order_id", "requests"}]} */
struct reply *stub_ledger(const struct stub *stub);

/* The orders in the ledger with that order id; all of them for NULL. */
int stub_orders(const struct stub *stub, const char *order_id);

/* The latest 1,000 sends, look-ups and webhooks since it started, oldest first, with header names in lower
 * case:
 * {"held", "requests": [{"method", "path", "headers": {}, "body", "fault", "status", "at"}]} */
struct reply *stub_requests(const struct stub *stub);

/* Counts those with this method whose path starts so: stub_count(stub, "POST", "/orders"). */
int stub_count(const struct stub *stub, const char *method, const char *path);

/* Any other request: stub_http(stub, .path = "/orders", .body = "{}") */
#define stub_http(stub, ...) stub_exchange(stub, (struct request){ __VA_ARGS__ })
struct reply *stub_exchange(const struct stub *stub, struct request request);

/* The fields of a delivery that the stub confirms, all but its id. */
#define ORDER_FOR(supplier)                                                                                  \
    "'kind': 'deliver', 'to': '" supplier "', 'order_id': 'o', 'payload': {'order_id': 'o'}"
