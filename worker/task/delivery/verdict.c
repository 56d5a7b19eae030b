#include "task/delivery/verdict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/utf8.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"

/* A shorter secret would turn up in references by chance, and blanking it would spoil them. */
enum { SHORTEST_SECRET_IN_REFERENCE = 8 };

static struct verdict found(enum finding finding, const char *reason)
{
    struct verdict verdict = { .finding = finding };

    memcpy(verdict.reason, reason, strnlen(reason, REASON_ROOM - 1));
    return verdict;
}

static struct verdict found_by_status(enum finding finding, int status)
{
    struct verdict verdict = { .finding = finding };

    snprintf(verdict.reason, sizeof verdict.reason, "http_%u", (unsigned)status % 1000);
    return verdict;
}

static const char *ending_reason(const struct observation *seen)
{
    switch (seen->ending) {
    case ENDING_WITHHELD:
        return "withheld";
    case ENDING_DNS_FAILED:
        return "dns_failed";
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

static bool is_success(int status)
{
    return status >= 200 && status <= 299;
}

bool identifier_is_usable(struct span text)
{
    return text.size <= QUOTE_MAX_SIZE && utf8_is_text(text) && !utf8_is_blank(text) &&
           !utf8_has_control(text) && !span_is(text, ".") && !span_is(text, "..");
}

/* NULL for an empty setting, and for JSON's null. */
static const struct json *value_at(const struct json *root, const char *pointer)
{
    const struct json *value = pointer ? json_pointer(root, pointer) : NULL;

    return value != NULL && value->type != JSON_NULL ? value : NULL;
}

/* A string's contents, or a number or a truth value as it was written. To free; NULL for anything else. */
static char *scalar_text(const struct json *value)
{
    if (value == NULL || value->type == JSON_ARRAY || value->type == JSON_OBJECT)
        return NULL;
    return value->type == JSON_STRING ? json_text(value) : span_copy(value->raw);
}

static bool shows(const struct json *value, const char *text)
{
    if (value == NULL || text == NULL)
        return false;
    return value->type == JSON_NUMBER ? span_is(value->raw, text) : json_is_text(value, text);
}

static bool is_correlated(const struct supplier *supplier, const struct task *task, const struct json *order)
{
    const struct json *shown_key = value_at(order, supplier->key_at);

    if (shown_key != NULL) {
        char key[KEY_DIGITS + 1];

        digest_key(key, task);
        if (!shows(shown_key, key))
            return false;
    }
    if (supplier->order_id_at == NULL)
        return shown_key != NULL;
    return shows(value_at(order, supplier->order_id_at), task->draft.order_id);
}

static char *reference_in(const struct supplier *supplier, const struct json *order)
{
    const struct json *value = value_at(order, supplier->reference_at);
    bool is_name = value != NULL && (value->type == JSON_STRING || value->type == JSON_NUMBER);
    char *text = is_name ? scalar_text(value) : NULL;
    char *reference = NULL;

    if (text != NULL && identifier_is_usable(span_of(text)))
        reference = quote_supplier(supplier, span_of(text), SHORTEST_SECRET_IN_REFERENCE);
    free(text);
    return reference;
}

static struct verdict judge_correlated(const struct supplier *supplier, const struct json *order, int status)
{
    char *reference = reference_in(supplier, order);
    char *value = scalar_text(value_at(order, supplier->status_at));
    bool refused = value != NULL && words_have(&supplier->rejected_values, span_of(value));
    bool done = supplier->status_at == NULL ||
                (value != NULL && words_have(&supplier->confirmed_values, span_of(value)));
    struct verdict verdict = found(FINDING_IN_PROGRESS, "accepted");

    if (refused)
        verdict = found(FINDING_REJECTED, "rejected");
    else if (done && (status == 200 || status == 201) && (reference || supplier->reference_at == NULL))
        verdict = found(FINDING_CONFIRMED, "");
    verdict.reference = reference;
    free(value);
    return verdict;
}

/* A retry shares its order id with the order that was refused before, so only a key tells the two apart. */
static bool may_be_an_earlier_order(const struct supplier *supplier, const struct task *task,
                                    const struct json *order)
{
    return task->relation == RELATION_RETRY && value_at(order, supplier->key_at) == NULL &&
           supplier->query_url != NULL && strstr(supplier->query_url, "{order_id}") != NULL &&
           strstr(supplier->query_url, "{key}") == NULL;
}

/* A whole 2xx reply under the order contract. */
static struct verdict judge_body(const struct supplier *supplier, const struct task *task,
                                 enum call_type call, const struct observation *seen)
{
    struct problem problem;
    struct json *root = json_parse(utf8_without_bom(seen->output), JSON_MAX_DEPTH, &problem);
    const struct json *order =
        call == CALL_QUERY && supplier->query_at ? value_at(root, supplier->query_at) : root;
    struct verdict verdict;

    if (order != NULL && is_correlated(supplier, task, order))
        verdict = judge_correlated(supplier, order, seen->status);
    else if (seen->status == 202)
        verdict = found(FINDING_IN_PROGRESS, "accepted");
    else if (root == NULL)
        verdict = found(FINDING_UNCLEAR, "malformed");
    else if (order == NULL)
        verdict = found(FINDING_ABSENT, "absent");
    else
        verdict = found(FINDING_UNCLEAR, "mismatch");

    if (verdict.finding == FINDING_REJECTED && call == CALL_QUERY &&
        may_be_an_earlier_order(supplier, task, order)) {
        free(verdict.reference);
        verdict = found(FINDING_UNCLEAR, "mismatch");
    }
    free(root);
    return verdict;
}

static struct verdict judge_whole_reply(const struct supplier *supplier, const struct task *task,
                                        enum call_type call, const struct observation *seen)
{
    int status = seen->status;
    bool webhook = supplier->contract == CONTRACT_WEBHOOK;

    if (call == CALL_SEND && (webhook ? status == 410 : numbers_have(&supplier->reject_statuses, status)))
        return found(FINDING_REJECTED, "rejected");
    if (call == CALL_PRECHECK) {
        if (is_success(status))
            return found(FINDING_WANTED, "");
        if (status == 403 || status == 409 || status == 410)
            return found(FINDING_WITHDRAWN, "withdrawn");
    } else if (is_success(status)) {
        return webhook ? found(FINDING_CONFIRMED, "") : judge_body(supplier, task, call, seen);
    } else if (call == CALL_QUERY && status == 404) {
        return found(FINDING_ABSENT, "absent");
    }
    return found_by_status(FINDING_UNCLEAR, status);
}

struct verdict verdict_of(const struct supplier *supplier, const struct task *task, enum call_type call,
                          const struct observation *seen)
{
    if (!seen->sent)
        return found(FINDING_NO_EFFECT, ending_reason(seen));
    if (supplier == NULL)
        return found(FINDING_UNCLEAR, ending_reason(seen));
    if (call == CALL_SEND && numbers_have(&supplier->unprocessed_statuses, seen->status))
        return found_by_status(FINDING_NO_EFFECT, seen->status);
    if (seen->ending == ENDING_COMPLETE)
        return judge_whole_reply(supplier, task, call, seen);

    /* The status alone is an acknowledgement, and to forget one could let an absence pass for proof. */
    if (seen->status == 202 && call != CALL_PRECHECK && supplier->contract == CONTRACT_ORDER)
        return found(FINDING_IN_PROGRESS, "accepted");
    return found(FINDING_UNCLEAR, ending_reason(seen));
}
