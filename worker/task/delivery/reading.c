#include "task/delivery/reading.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/utf8.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"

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

bool status_is_success(int status)
{
    return status >= 200 && status <= 299;
}

bool identifier_is_usable(struct span text)
{
    return text.size <= QUOTE_MAX_SIZE && utf8_is_text(text) && !utf8_is_blank(text) &&
           !utf8_has_control(text) && !span_is(text, ".") && !span_is(text, "..");
}

bool query_can_name(const struct supplier *supplier, const char *order_id, const char *reference)
{
    return supplier->query_url != NULL && order_id != NULL &&
           (reference != NULL || strstr(supplier->query_url, "{reference}") == NULL);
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

static bool shows_order(const struct supplier *supplier, const struct json *order, const char *key,
                        const char *order_id)
{
    const struct json *shown_key = value_at(order, supplier->key_at);

    if (shown_key != NULL && !shows(shown_key, key))
        return false;
    if (supplier->order_id_at == NULL)
        return shown_key != NULL;
    return shows(value_at(order, supplier->order_id_at), order_id);
}

static bool is_correlated(const struct supplier *supplier, const struct task *task, const struct json *order)
{
    char key[KEY_DIGITS + 1] = "";

    if (value_at(order, supplier->key_at) != NULL)
        digest_key(key, task);
    return shows_order(supplier, order, key, task->draft.order_id);
}

static struct json *parse_body(const struct observation *seen)
{
    struct problem problem;

    return json_parse(utf8_without_bom(seen->output), JSON_MAX_DEPTH, &problem);
}

static const struct json *order_in_answer(const struct supplier *supplier, const struct json *root)
{
    return supplier->query_at ? value_at(root, supplier->query_at) : root;
}

static bool is_index(const char *token)
{
    size_t digits = strspn(token, "0123456789");

    return digits > 0 && token[digits] == '\0' && (token[0] != '0' || digits == 1);
}

/* Whether the pointer leads to null, or past the end of an array. An error has some other shape. */
static bool shows_nothing_at(const struct json *root, const char *pointer)
{
    const struct json *value = json_pointer(root, pointer);

    if (value != NULL)
        return value->type == JSON_NULL;

    char *path = string_copy(pointer), *cut = NULL;
    while (value == NULL && (cut = strrchr(path, '/')) != NULL) {
        *cut = '\0';
        value = json_pointer(root, path);
    }
    bool is_too_short = value != NULL && value->type == JSON_ARRAY && is_index(cut + 1);
    free(path);
    return is_too_short;
}

static struct reading judge_not_found(const struct observation *seen)
{
    struct reading reading = found(FINDING_ABSENT, "absent");
    struct json *root = parse_body(seen);

    reading.foreign = root == NULL && span_trim(seen->output).size > 0;
    free(root);
    return reading;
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

static struct reading judge_correlated(const struct supplier *supplier, const struct json *order, int status)
{
    char *reference = reference_in(supplier, order);
    char *value = scalar_text(value_at(order, supplier->status_at));
    bool refused = value != NULL && words_have(&supplier->rejected_values, span_of(value));
    bool done = supplier->status_at == NULL ||
                (value != NULL && words_have(&supplier->confirmed_values, span_of(value)));
    struct reading reading = found(FINDING_IN_PROGRESS, "accepted");

    if (refused)
        reading = found(FINDING_REJECTED, "rejected");
    else if (done && (status == 200 || status == 201) && (reference || supplier->reference_at == NULL))
        reading = found(FINDING_CONFIRMED, "");
    reading.reference = reference;
    free(value);
    return reading;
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
static struct reading judge_body(const struct supplier *supplier, const struct task *task,
                                 enum call_type call, const struct observation *seen)
{
    struct json *root = parse_body(seen);
    const struct json *order = call == CALL_QUERY ? order_in_answer(supplier, root) : root;
    struct reading reading;

    if (order != NULL && is_correlated(supplier, task, order))
        reading = judge_correlated(supplier, order, seen->status);
    else if (seen->status == 202)
        reading = found(FINDING_IN_PROGRESS, "accepted");
    else if (root == NULL)
        reading = found(FINDING_UNCLEAR, "malformed");
    else if (order == NULL && shows_nothing_at(root, supplier->query_at))
        reading = found(FINDING_ABSENT, "absent");
    else
        reading = found(FINDING_UNCLEAR, "mismatch");

    if (reading.finding == FINDING_REJECTED && call == CALL_QUERY &&
        may_be_an_earlier_order(supplier, task, order)) {
        free(reading.reference);
        reading = found(FINDING_UNCLEAR, "mismatch");
    }
    free(root);
    return reading;
}

static struct reading judge_whole_reply(const struct supplier *supplier, const struct task *task,
                                        enum call_type call, const struct observation *seen)
{
    int status = seen->status;
    bool webhook = supplier->contract == CONTRACT_WEBHOOK;

    if (call == CALL_SEND && (webhook ? status == 410 : numbers_have(&supplier->reject_statuses, status)))
        return found(FINDING_REJECTED, "rejected");
    if (call == CALL_PRECHECK) {
        if (status_is_success(status))
            return found(FINDING_WANTED, "");
        if (status == 403 || status == 409 || status == 410)
            return found(FINDING_WITHDRAWN, "withdrawn");
    } else if (status_is_success(status)) {
        return judge_body(supplier, task, call, seen);
    } else if (call == CALL_QUERY && status == 404) {
        return judge_not_found(seen);
    }
    return found_by_status(FINDING_UNCLEAR, status);
}

struct reading reading_of(const struct supplier *supplier, const struct task *task, enum call_type call,
                          const struct observation *seen)
{
    if (!seen->sent)
        return found(FINDING_NO_EFFECT, ending_reason(seen));
    if (call == CALL_SEND && supplier->contract == CONTRACT_WEBHOOK && status_is_success(seen->status))
        return found(FINDING_CONFIRMED, "");
    if (call == CALL_SEND && numbers_have(&supplier->unprocessed_statuses, seen->status))
        return found_by_status(FINDING_NO_EFFECT, seen->status);
    if (seen->ending == ENDING_COMPLETE)
        return judge_whole_reply(supplier, task, call, seen);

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

    struct json *root = status_is_success(seen->status) ? parse_body(seen) : NULL;
    bool shown = shows_order(supplier, order_in_answer(supplier, root), key, order_id);

    free(root);
    return shown ? found(FINDING_SHOWN, "") : found(FINDING_UNCLEAR, "query_unproven");
}
