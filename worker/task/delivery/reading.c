#include "task/delivery/reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "task/delivery/digest.h"
#include "task/delivery/filling.h"
#include "task/delivery/quote.h"
#include "task/delivery/shown.h"
#include "task/identifier.h"

/* A shorter secret would turn up in references by chance, and blanking it would spoil them. */
enum { SHORTEST_SECRET_IN_REFERENCE = 8 };

static struct reading found(enum finding finding, const char *reason)
{
    struct reading reading = { .finding = finding };

    memcpy(reading.reason, reason, strnlen(reason, REASON_ROOM - 1));
    return reading;
}

static struct reading found_by_status(enum finding finding, int status)
{
    struct reading reading = { .finding = finding };

    snprintf(reading.reason, sizeof reading.reason, "http_%u", (unsigned)status % 1000);
    return reading;
}

const char *ending_reason(const struct observation *seen)
{
    switch (seen->ending) {
    case ENDING_WITHHELD:
        return "withheld";
    case ENDING_DNS_FAILED:
        return "dns_failed";
    case ENDING_ADDRESS_REFUSED:
        return "address_refused";
    case ENDING_CONNECT_FAILED:
        return "connect_failed";
    case ENDING_TLS_FAILED:
        return "tls_failed";
    case ENDING_TIMED_OUT:
        return "read_timeout";
    case ENDING_DISCONNECTED:
        return "disconnected";
    case ENDING_TRUNCATED:
        return seen->status == 0 ? "malformed" : "truncated";
    case ENDING_TOO_LARGE:
        return "too_large";
    case ENDING_INTERRUPTED:
    case ENDING_COMPLETE:
    case ENDING_NOT_SPAWNED:
        break;
    }
    return "interrupted";
}

bool status_is_success(int status)
{
    return status >= 200 && status <= 299;
}

/* One call and its reply. */
struct exchange {
    const struct supplier *supplier;
    const struct task *task;
    enum call_type call;
    enum key_format key_format;
    const struct observation *seen;
};

static struct reading judge_not_found(const struct exchange *exchange)
{
    struct reading reading = found(FINDING_ABSENT, "absent");
    struct shown shown = shown_in(exchange->supplier, NULL, exchange->seen->output);

    reading.foreign = shown.root == NULL && span_trim(exchange->seen->output).size > 0;
    shown_free(&shown);
    return reading;
}

static char *reference_in(const struct exchange *exchange, const struct shown *shown)
{
    const struct json *value = shown->reference;
    bool is_name = value != NULL && (value->type == JSON_STRING || value->type == JSON_NUMBER);
    char *text = is_name ? shown_text(value) : NULL;
    char *reference = NULL;

    if (text != NULL && identifier_is_usable(span_of(text)))
        reference = quote_supplier(exchange->supplier, exchange->seen->token, span_of(text),
                                   SHORTEST_SECRET_IN_REFERENCE);
    free(text);
    return reference;
}

static bool is_confirming_status(const struct exchange *exchange)
{
    return exchange->call == CALL_SEND &&
           numbers_have(&exchange->supplier->confirm_statuses, exchange->seen->status);
}

/* A reply that is known to be about our order. */
static struct reading judge_order(const struct exchange *exchange, const struct shown *shown)
{
    const struct supplier *supplier = exchange->supplier;
    int status = exchange->seen->status;
    char *reference = reference_in(exchange, shown), *value = shown_text(shown->status);
    bool done = (supplier->status_at == NULL || status_is_among(&supplier->confirmed_values, value)) &&
                (status == 200 || status == 201) && (reference != NULL || supplier->reference_at == NULL);
    bool is_spoilt = value == NULL && shown->status != NULL && shown->status->type == JSON_STRING;
    struct reading reading = found(FINDING_IN_PROGRESS, "accepted");

    if (status_is_among(&supplier->rejected_values, value))
        reading = found(FINDING_REJECTED, "rejected");
    else if (done || (is_confirming_status(exchange) && !is_spoilt))
        reading = found(FINDING_CONFIRMED, "");
    reading.reference = reference;
    free(value);
    return reading;
}

static bool is_found_by_order_id(const struct exchange *exchange, const struct shown *shown)
{
    const struct supplier *supplier = exchange->supplier;

    return exchange->call == CALL_QUERY && shown->order_id != NULL && shown->key == NULL &&
           !query_has(supplier, "{key}") &&
           (query_has(supplier, "{order_id}") || !query_has(supplier, "{reference}"));
}

/* A reply without a length can be cut short unseen, and what is missing may have refused the order. */
static bool may_hide_refusal(const struct exchange *exchange, const struct shown *shown)
{
    struct span body = span_trim(exchange->seen->output);

    return shown->root == NULL && exchange->supplier->rejected_values.count > 0 && body.size > 0 &&
           (body.at[0] == '{' || body.at[0] == '[');
}

/* A whole reply under the order contract, with a 2xx or one of confirm_statuses. */
static struct reading judge_body(const struct exchange *exchange)
{
    const struct supplier *supplier = exchange->supplier;
    bool is_query = exchange->call == CALL_QUERY;
    struct shown shown =
        shown_in(supplier, is_query ? supplier->query_at : supplier->send_at, exchange->seen->output);
    struct reading reading;
    char key[KEY_ROOM] = "";

    if (shown.key != NULL)
        digest_key_as(key, exchange->task, exchange->key_format);
    if ((is_confirming_status(exchange) && !may_hide_refusal(exchange, &shown)) ||
        shown_is_order(supplier, &shown, key, exchange->task->draft.order_id))
        reading = judge_order(exchange, &shown);
    else if (exchange->seen->status == 202)
        reading = found(FINDING_IN_PROGRESS, "accepted");
    else if (shown.root == NULL)
        reading = found(FINDING_UNCLEAR, "malformed");
    else if (is_query && shown.order == NULL && shown_has_nothing_at(&shown, supplier->query_at))
        reading = found(FINDING_ABSENT, "absent");
    else
        reading = found(FINDING_UNCLEAR, shown.mended.size > 0 ? "malformed" : "mismatch");

    reading.by_order_id = reading.finding != FINDING_UNCLEAR && is_found_by_order_id(exchange, &shown);

    /* A retry shares its order id with the order that was refused before, so only a key tells the two apart.
     */
    if (reading.finding == FINDING_REJECTED && reading.by_order_id &&
        exchange->task->relation == RELATION_RETRY) {
        free(reading.reference);
        reading = found(FINDING_UNCLEAR, "mismatch");
    }
    reading.of_another = is_query && reading.finding == FINDING_UNCLEAR &&
                         (shown_has_other_key(&shown, key) ||
                          shown_has_other_order_id(&shown, exchange->task->draft.order_id));
    shown_free(&shown);
    return reading;
}

static struct reading judge_whole_reply(const struct exchange *exchange)
{
    const struct supplier *supplier = exchange->supplier;
    enum call_type call = exchange->call;
    int status = exchange->seen->status;
    bool webhook = supplier->contract == CONTRACT_WEBHOOK;

    if (call == CALL_SEND && (webhook ? status == 410 : numbers_have(&supplier->reject_statuses, status)))
        return found(FINDING_REJECTED, "rejected");
    if (call == CALL_PRECHECK) {
        if (status_is_success(status))
            return found(FINDING_WANTED, "");
        if (status == 403 || status == 409 || status == 410)
            return found(FINDING_WITHDRAWN, "withdrawn");
    } else if (status_is_success(status) || is_confirming_status(exchange)) {
        return judge_body(exchange);
    } else if (call == CALL_QUERY && status == 404) {
        return judge_not_found(exchange);
    }
    return found_by_status(FINDING_UNCLEAR, status);
}

struct reading reading_of(const struct supplier *supplier, const struct task *task, enum call_type call,
                          enum key_format key_format, const struct observation *seen)
{
    if (!seen->sent)
        return found(FINDING_NO_EFFECT, ending_reason(seen));
    if (call == CALL_SEND && supplier->contract == CONTRACT_WEBHOOK && status_is_success(seen->status))
        return found(FINDING_CONFIRMED, "");
    if (call == CALL_SEND && numbers_have(&supplier->unprocessed_statuses, seen->status))
        return found_by_status(FINDING_NO_EFFECT, seen->status);
    if (seen->ending == ENDING_COMPLETE)
        return judge_whole_reply(&(struct exchange){ supplier, task, call, key_format, seen });

    /* The status alone is an acknowledgement, and to forget one could let an absence pass for proof. */
    if (seen->status == 202 && call != CALL_PRECHECK && supplier->contract == CONTRACT_ORDER)
        return found(FINDING_IN_PROGRESS, "accepted");
    return found(FINDING_UNCLEAR, ending_reason(seen));
}

struct reading reading_of_control(const struct supplier *supplier, const char *key, const char *order_id,
                                  const struct observation *seen)
{
    if (seen->ending != ENDING_COMPLETE)
        return found(FINDING_UNCLEAR, ending_reason(seen));

    struct shown shown = shown_in(supplier, supplier->query_at, seen->output);
    bool is_shown = status_is_success(seen->status) && shown_is_order(supplier, &shown, key, order_id);

    shown_free(&shown);
    return is_shown ? found(FINDING_SHOWN, "") : found(FINDING_UNCLEAR, "query_unproven");
}

struct reading reading_of_callback(const struct supplier *supplier, const struct task *task,
                                   const struct observation *seen)
{
    struct exchange exchange = { .supplier = supplier, .task = task, .call = CALL_QUERY, .seen = seen };
    struct shown shown = shown_in(supplier, NULL, seen->output);
    struct reading reading = shown_has_other_order_id(&shown, task->draft.order_id)
                                 ? found(FINDING_UNCLEAR, "mismatch")
                                 : judge_order(&exchange, &shown);

    shown_free(&shown);
    return reading;
}
