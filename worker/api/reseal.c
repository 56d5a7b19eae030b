/* api/reseal.c - encrypts every endpoint's secrets anew under the first of `secrets_key`, a page at a time.
 */
#include <stdlib.h>
#include <string.h>

#include "api/routes.h"
#include "base/log.h"
#include "base/memory.h"
#include "catalog/seal.h"
#include "run/endpoints.h"

enum { PAGE = 500 };

struct resealing {
    struct exchange *exchange;
    char tenant[TENANT_NAME_MAX + 1], name[ENDPOINT_MAX_NAME + 1]; /* of the last one that was read */
    struct words fresh;                                            /* what the next page stores */
    bool found_any;
    int64_t resealed, unreadable; /* endpoints */
};

/* False if no key opens it. */
static bool reseal(struct words *fresh, const struct seal *seal, struct span sealed)
{
    if (sealed.at == NULL || seal_is_current(seal, sealed))
        return true;

    char *clear = seal_open(seal, sealed);
    if (clear == NULL)
        return false;

    char *anew = seal_close(seal, span_of(clear));
    words_add(fresh, span_of(seal->tenant));
    words_add(fresh, span_of(seal->endpoint));
    words_add(fresh, sealed);
    words_add(fresh, span_of(anew));
    seal_forget(clear);
    free(anew);
    return true;
}

static void on_found(void *arg, const struct endpoint_row *row)
{
    struct resealing *resealing = arg;
    struct seal seal = { &resealing->exchange->api->setup.settings->catalog.secrets_keys, row->tenant,
                         row->name };
    size_t before = resealing->fresh.count;
    bool secret_opens = reseal(&resealing->fresh, &seal, span_of(row->secret));
    bool headers_open = reseal(&resealing->fresh, &seal, span_of(row->headers));

    for (struct span rest = span_of(row->old_secrets); rest.at != NULL;)
        reseal(&resealing->fresh, &seal, span_cut(&rest, ' '));
    resealing->resealed += resealing->fresh.count > before;
    resealing->unreadable += !secret_opens || !headers_open;
    resealing->found_any = true;
    *stpncpy(resealing->tenant, row->tenant, TENANT_NAME_MAX) = '\0';
    *stpncpy(resealing->name, row->name, ENDPOINT_MAX_NAME) = '\0';
}

static void on_page(void *arg, const struct problem *problem);

static void turn_page(struct resealing *resealing)
{
    struct words fresh = resealing->fresh;

    resealing->fresh = (struct words){ 0 };
    resealing->found_any = false;
    run_ask_endpoints(resealing->exchange->api->intake,
                      &(struct endpoint_request){ .verb = ENDPOINT_RESEAL,
                                                  .tenant = resealing->tenant,
                                                  .name = resealing->name,
                                                  .most = PAGE,
                                                  .fresh = &fresh,
                                                  .found = on_found,
                                                  .done = on_page,
                                                  .arg = resealing });
    words_free(&fresh);
}

static void on_page(void *arg, const struct problem *problem)
{
    struct resealing *resealing = arg;
    struct buffer *out = exchange_body(resealing->exchange);

    if (problem == NULL && resealing->found_any) {
        turn_page(resealing);
        return;
    }
    if (problem != NULL) {
        exchange_refuse(resealing->exchange, problem);
    } else {
        log_info("SECRETS_RESEALED", "resealed", LOG_NUMBER(resealing->resealed), "unreadable",
                 LOG_NUMBER(resealing->unreadable));
        buffer_add_char(out, '{');
        json_put_integer(out, "resealed", resealing->resealed);
        json_put_integer(out, "unreadable", resealing->unreadable);
        buffer_add_char(out, '}');
        exchange_reply_json(resealing->exchange, 200);
    }
    free(resealing);
}

void handle_reseal(struct exchange *exchange, const struct arguments *arguments)
{
    struct problem problem;

    (void)arguments;
    if (!seal_has_key(&exchange->api->setup.settings->catalog.secrets_keys, &problem)) {
        exchange_refuse(exchange, &problem);
        return;
    }

    struct resealing *resealing = memory_new(1, sizeof *resealing);
    resealing->exchange = exchange;
    turn_page(resealing);
}
