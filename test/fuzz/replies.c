/* Any bytes as a supplier's reply. The input is a digit that picks the call and its status, a JSON Pointer to
 * the order within a query's reply, a line end, and the body. The last two also serve as Date and
 * Retry-After. */
#include "test/fuzz/fuzz.h"

#include "action/response.h"
#include "action/retry_after.h"
#include "base/json.h"
#include "base/json_mend.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"
#include "task/delivery/reading.h"

#define SECRET "s3cr3t/+t0ken"
#define ORDER "{\"id\":\"a\",\"kind\":\"deliver\",\"to\":\"s\",\"order_id\":\"42\",\"payload\":1}"

static struct problem problem;
static struct supplier supplier;
static struct task *task;

static void set_up(void)
{
    static struct header header;

    setenv("AUTH", SECRET, 1);
    header = (struct header){ string_copy("Authorization"), NULL, secret_open("env:AUTH", &problem) };
    supplier = (struct supplier){ .headers = &header,
                                  .header_count = 1,
                                  .order_id_at = string_copy("/order_id"),
                                  .reference_at = string_copy("/ref/0"),
                                  .key_at = string_copy("/key"),
                                  .status_at = string_copy("/status") };
    words_add(&supplier.confirmed_values, span_of("confirmed"));
    words_add(&supplier.rejected_values, span_of("rejected"));
    task = task_new("shop", span_of(ORDER), DRAFT_NEW, NULL, &problem, NULL);
}

static bool is_fit_to_keep(const char *text)
{
    return utf8_is_text(span_of(text)) && strlen(text) <= QUOTE_MAX_SIZE && strstr(text, SECRET) == NULL;
}

/* The text that it borrows lasts until the next call. */
static struct json *parse_mended(struct span body)
{
    static struct buffer mended;
    struct json *strict = json_parse(body = utf8_without_bom(body), 0, &problem);

    buffer_truncate(&mended, 0);
    json_mend(&mended, body);
    assert(strict == NULL || same_bytes(buffer_span(&mended), body));
    free(strict);
    return json_parse(buffer_span(&mended), JSON_MAX_DEPTH, &problem);
}

/* Only a whole, valid reply that shows our order and says so may close it. */
static void check_proof(const struct reading *reading, enum call_type call, const struct observation *seen)
{
    struct json *root = parse_mended(seen->output);
    const char *pointer = call == CALL_QUERY ? supplier.query_at : supplier.send_at;
    const struct json *order = pointer != NULL ? json_pointer(root, pointer) : root;
    const struct json *id = json_member(order, "order_id");
    bool confirmed = reading->finding == FINDING_CONFIRMED;
    char *status = json_text(json_member(order, "status"));

    assert(seen->ending == ENDING_COMPLETE && seen->status / 100 == 2);
    assert(id != NULL && (json_is_text(id, "42") || span_is(id->raw, "42")));
    assert(status != NULL && strcasecmp(status, confirmed ? "confirmed" : "rejected") == 0);
    assert(!confirmed || (reading->reference != NULL && seen->status != 202));
    free(status);
    free(root);
}

/* An absence is a 404, or a null or a short array where the order would be: never a member that is missing.
 */
static void check_absence(enum call_type call, const struct observation *seen)
{
    struct json *root = parse_mended(seen->output);
    const struct json *order = json_pointer(root, supplier.query_at);
    bool has_array = false;

    for (size_t i = 0; root != NULL && i < root->extent; i++)
        has_array |= root[i].type == JSON_ARRAY;
    assert(call == CALL_QUERY && seen->ending == ENDING_COMPLETE);
    assert(seen->status == 404 || (order != NULL ? order->type == JSON_NULL : has_array));
    free(root);
}

static void check_retry_after(struct span header, const char *date)
{
    char *value = span_copy(header);
    usec wait = retry_after_parse(value, date, 1000 * DAY);

    assert(wait >= 0 && wait <= DAY);
    free(value);
}

static void fuzz(struct span input)
{
    static const int statuses[] = { 200, 201, 202, 302, 404, 500 };
    const char *line_end = memchr(input.at, '\n', input.size);

    if (line_end == NULL || line_end == input.at)
        return;
    if (task == NULL)
        set_up();

    unsigned choice = (unsigned char)input.at[0] ^ '0';
    size_t first_line = (size_t)(line_end - input.at);
    enum call_type call = choice & 1 ? CALL_QUERY : CALL_SEND;
    struct observation seen = { .ending = choice & 2 ? ENDING_TRUNCATED : ENDING_COMPLETE,
                                .sent = true,
                                .status = statuses[choice / 4 % COUNT_OF(statuses)],
                                .output = span_after(input, first_line + 1) };
    supplier.query_at = first_line > 1 ? span_copy((struct span){ input.at + 1, first_line - 1 }) : NULL;
    supplier.send_at = choice & 128 ? supplier.query_at : NULL;
    response_add_head_line(&(struct response){ .status = 200 }, NULL, input);
    check_retry_after(seen.output, supplier.query_at);

    struct reading reading = reading_of(&supplier, task, call, KEY_AS_HEX, &seen);
    char *quoted = quote_supplier(&supplier, NULL, seen.output, 1);

    if (reading.finding == FINDING_CONFIRMED || reading.finding == FINDING_REJECTED)
        check_proof(&reading, call, &seen);
    if (reading.finding == FINDING_ABSENT)
        check_absence(call, &seen);
    assert(reading.finding != FINDING_NO_EFFECT);

    /* A reply that closes an order would also pass as its control. */
    if (call == CALL_QUERY && reading.finding == FINDING_CONFIRMED) {
        char key[KEY_DIGITS + 1];

        digest_key(key, task);
        assert(reading_of_control(&supplier, key, "42", &seen).finding == FINDING_SHOWN);
        assert(reading_of_control(&supplier, key, "43", &seen).finding != FINDING_SHOWN);
    }
    assert(reading.reference == NULL ||
           (is_fit_to_keep(reading.reference) && !utf8_has_control(span_of(reading.reference))));
    assert(is_fit_to_keep(quoted));
    free(quoted);
    free(reading.reference);
    free(supplier.query_at);
}
