/* api/flows.c - what waits for what. */
#include "api/routes.h"
#include "run/document.h"

static void on_document(void *arg, const struct problem *problem, const char *text)
{
    struct exchange *exchange = arg;
    struct problem missing;

    if (text != NULL) {
        buffer_add_string(exchange_body(exchange), text);
        exchange_reply_json(exchange, 200);
        return;
    }
    problem_set(&missing, 404, "not_found", "there is no task with this id");
    exchange_refuse(exchange, problem ? problem : &missing);
}

void handle_flow(struct exchange *exchange, const struct arguments *arguments)
{
    struct problem problem;

    if (draft_check_id(arguments->segment, DRAFT_STORED, &problem))
        run_document(exchange->api->intake, "SELECT taskwell.flow($1, $2)", exchange->tenant,
                     arguments->segment.at, on_document, exchange);
    else
        on_document(exchange, NULL, NULL);
}

void handle_sequences(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    run_document(exchange->api->intake, "SELECT taskwell.sequences($1)", exchange->tenant, NULL, on_document,
                 exchange);
}
