/* api/callbacks.c - the request by which a supplier tells of an order. */
#include <string.h>

#include "api/proof.h"
#include "api/routes.h"
#include "run/callbacks.h"

enum { CALLBACK_MAX_SIZE = 1 << 20 };

/* The same whatever became of it, so that it shows nothing of any task. */
static void on_taken(void *arg, const struct problem *problem)
{
    struct exchange *exchange = arg;

    if (problem != NULL) {
        exchange_refuse(exchange, problem);
        return;
    }
    buffer_add_string(exchange_body(exchange), "{\"received\":true}");
    exchange_reply_json(exchange, 200);
}

static const struct supplier *proven_sender(const struct exchange *exchange, struct span name,
                                            struct problem *problem)
{
    const struct http_request *request = exchange->request;
    const struct supplier *supplier = strlen(name.at) == name.size
                                          ? catalog_supplier(&exchange->api->setup.settings->catalog, name.at)
                                          : NULL;

    if (supplier == NULL || !supplier_takes_callbacks(supplier)) {
        problem_set(problem, 404, "not_found", "no supplier \"%.*s\" has a callback_secret",
                    quoted_size(name), name.at);
        return NULL;
    }
    if (request->body.size > CALLBACK_MAX_SIZE) {
        problem_set(problem, 413, "too_large", "the callback is larger than 1 MiB");
        return NULL;
    }

    struct proof proof = { .id = http_request_header(request, "webhook-id"),
                           .timestamp = http_request_header(request, "webhook-timestamp"),
                           .value = http_request_header(request, proof_header(supplier)) };
    return proof_check(supplier, &proof, request->body, clock_wall(), problem) ? supplier : NULL;
}

void handle_callback(struct exchange *exchange, const struct arguments *arguments)
{
    struct problem problem;
    const struct supplier *supplier = proven_sender(exchange, arguments->segment, &problem);

    if (supplier == NULL)
        exchange_refuse(exchange, &problem);
    else
        run_callback(exchange->api->intake, supplier, exchange->request->body, on_taken, exchange);
}
