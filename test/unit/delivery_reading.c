/* What one call shows: a row for each kind of reply. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "task/delivery/digest.h"
#include "task/delivery/quote.h"
#include "task/delivery/reading.h"
#include "test/unit/delivery_trial.h"

TestSuite(delivery_reading, .timeout = 60);

/* printf 'default\0a\0acme\0{"n":1.10}' | sha256sum */
#define KEY "a3c6e28ce4b4e3f0a5104b2b9684e1c2"

#define ORDER(rest) "{'order_id': '7', " rest "}"
#define GOOD ORDER("'status': 'confirmed', 'supplier_order_id': 'S-1'")
#define REFUSED ORDER("'status': 'rejected'")

struct row {
    enum call_type call;
    enum ending ending;
    int status; /* -1 if nothing was sent */
    const char *body;
    enum finding finding;
    const char *reason, *reference;
};

#define SEND CALL_SEND, ENDING_COMPLETE
#define QUERY CALL_QUERY, ENDING_COMPLETE
#define PRECHECK CALL_PRECHECK, ENDING_COMPLETE

static void check_rows(const char *supplier, const struct row *rows, size_t count)
{
    struct settings *settings = trial_settings(supplier);
    struct trial trial;

    trial_begin(&trial, settings);
    for (const struct row *row = rows; row < rows + count; row++) {
        char *body = string_copy(row->body);

        for (char *quote = body; (quote = strchr(quote, '\'')) != NULL;)
            *quote = '"';

        struct observation seen = { .ending = row->ending,
                                    .sent = row->status >= 0,
                                    .status = row->status < 0 ? 0 : row->status,
                                    .output = span_of(body) };
        struct reading reading =
            reading_of(settings->catalog.suppliers, trial.task, row->call, KEY_AS_HEX, &seen);
        const char *reference = reading.reference ? reading.reference : "";

        cr_expect(reading.finding == row->finding && strcmp(reading.reason, row->reason) == 0 &&
                      strcmp(reference, row->reference) == 0,
                  "row %td (%d %s): finding %d, reason \"%s\", reference \"%s\"", row - rows, row->status,
                  body, reading.finding, reading.reason, reference);
        free(reading.reference);
        free(body);
    }
    trial_end(&trial);
    settings_free(settings);
}

#define CHECK_ROWS(supplier, ...)                                                                            \
    do {                                                                                                     \
        static const struct row rows[] = { __VA_ARGS__ };                                                    \
        check_rows(supplier, rows, COUNT_OF(rows));                                                          \
    } while (0)

/* clang-format off */
Test(delivery_reading, what_had_no_effect)
{
    CHECK_ROWS("",
        { CALL_SEND, ENDING_DNS_FAILED, -1, "", FINDING_NO_EFFECT, "dns_failed", "" },
        { CALL_SEND, ENDING_CONNECT_FAILED, -1, "", FINDING_NO_EFFECT, "connect_failed", "" },
        { CALL_SEND, ENDING_TLS_FAILED, -1, "", FINDING_NO_EFFECT, "tls_failed", "" },
        { CALL_SEND, ENDING_WITHHELD, -1, "", FINDING_NO_EFFECT, "withheld", "" },
        { CALL_SEND, ENDING_INTERRUPTED, -1, "", FINDING_NO_EFFECT, "interrupted", "" },
        { SEND, 401, "", FINDING_NO_EFFECT, "http_401", "" },
        { SEND, 429, GOOD, FINDING_NO_EFFECT, "http_429", "" },
        { CALL_SEND, ENDING_TRUNCATED, 429, "", FINDING_NO_EFFECT, "http_429", "" });
}

Test(delivery_reading, what_rejects)
{
    CHECK_ROWS("",
        { SEND, 422, "no", FINDING_REJECTED, "rejected", "" },
        { SEND, 201, REFUSED, FINDING_REJECTED, "rejected", "" },
        { SEND, 202, REFUSED, FINDING_REJECTED, "rejected", "" },
        { QUERY, 200, REFUSED, FINDING_REJECTED, "rejected", "" },
        { CALL_SEND, ENDING_TRUNCATED, 422, "", FINDING_UNCLEAR, "truncated", "" },
        { QUERY, 422, "", FINDING_UNCLEAR, "http_422", "" },
        { SEND, 400, REFUSED, FINDING_UNCLEAR, "http_400", "" },
        { SEND, 200, "{'order_id': '8', 'status': 'rejected'}", FINDING_UNCLEAR, "mismatch", "" });
}

Test(delivery_reading, what_confirms)
{
    CHECK_ROWS("",
        { SEND, 200, GOOD, FINDING_CONFIRMED, "", "S-1" },
        { SEND, 201, GOOD, FINDING_CONFIRMED, "", "S-1" },
        { QUERY, 200, GOOD, FINDING_CONFIRMED, "", "S-1" },
        { SEND, 201, "\xEF\xBB\xBF" GOOD "\r\n", FINDING_CONFIRMED, "", "S-1" },
        { SEND, 201, "{'order_id': 7, 'status': 'confirmed', 'supplier_order_id': 12345678901234567890}",
          FINDING_CONFIRMED, "", "12345678901234567890" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S', 'idempotency_key': '" KEY "'"),
          FINDING_CONFIRMED, "", "S" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S', 'idempotency_key': null"),
          FINDING_CONFIRMED, "", "S" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S-" TRIAL_SECRET "'"),
          FINDING_CONFIRMED, "", "S-[secret]" });
    CHECK_ROWS("status_at =",
        { SEND, 201, ORDER("'supplier_order_id': 'S'"), FINDING_CONFIRMED, "", "S" },
        { SEND, 202, ORDER("'supplier_order_id': 'S'"), FINDING_IN_PROGRESS, "accepted", "S" });
    CHECK_ROWS("status_at = /ok\nconfirmed_values = true\nrejected_values = false\nreference_at =",
        { SEND, 200, ORDER("'ok': true"), FINDING_CONFIRMED, "", "" },
        { SEND, 200, ORDER("'ok': false"), FINDING_REJECTED, "rejected", "" });
    CHECK_ROWS("order_id_at =\nstatus_at =",
        { SEND, 200, "{'supplier_order_id': 1, 'idempotency_key': '" KEY "'}", FINDING_CONFIRMED, "", "1" },
        { SEND, 200, "{'supplier_order_id': 1}", FINDING_UNCLEAR, "mismatch", "" });
}

Test(delivery_reading, what_only_acknowledges)
{
    CHECK_ROWS("",
        { SEND, 202, "", FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 202, GOOD, FINDING_IN_PROGRESS, "accepted", "S-1" },
        { SEND, 202, "{'order_id': '8', 'supplier_order_id': 'S-8'}", FINDING_IN_PROGRESS, "accepted", "" },
        { CALL_SEND, ENDING_TRUNCATED, 202, "{", FINDING_IN_PROGRESS, "accepted", "" },
        { QUERY, 202, "", FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 203, GOOD, FINDING_IN_PROGRESS, "accepted", "S-1" },
        { SEND, 201, ORDER("'status': 'new', 'supplier_order_id': 'S'"), FINDING_IN_PROGRESS, "accepted", "S" },
        { SEND, 201, ORDER("'supplier_order_id': 'S'"), FINDING_IN_PROGRESS, "accepted", "S" },
        { SEND, 201, ORDER("'status': 'confirmed'"), FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': ''"), FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': false"), FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': '..'"), FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'a\\r\\nb'"), FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'a\\u0000'"), FINDING_IN_PROGRESS, "accepted", "" });
}

Test(delivery_reading, what_is_an_absence)
{
    CHECK_ROWS("",
        { QUERY, 404, "", FINDING_ABSENT, "absent", "" },
        { CALL_QUERY, ENDING_TRUNCATED, 404, "", FINDING_UNCLEAR, "truncated", "" },
        { QUERY, 200, "{}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 410, "", FINDING_UNCLEAR, "http_410", "" },
        { SEND, 404, "", FINDING_UNCLEAR, "http_404", "" });
    CHECK_ROWS("query_at = /orders/0",
        { QUERY, 200, "{'orders': []}", FINDING_ABSENT, "absent", "" },
        { QUERY, 200, "{'orders': [null]}", FINDING_ABSENT, "absent", "" },
        { QUERY, 200, "{'orders': [" GOOD "]}", FINDING_CONFIRMED, "", "S-1" },
        { QUERY, 200, "{'orders': [{'order_id': '8'}]}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'errors': ['busy']}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "[]", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "null", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'orders': null}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'orders': {}}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'orders': 'busy'}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'orders': [", FINDING_UNCLEAR, "malformed", "" },
        { QUERY, 202, "{'orders': []}", FINDING_IN_PROGRESS, "accepted", "" },
        { SEND, 201, GOOD, FINDING_CONFIRMED, "", "S-1" });
    CHECK_ROWS("query_at = /edges/0/node",
        { QUERY, 200, "{'edges': []}", FINDING_ABSENT, "absent", "" },
        { QUERY, 200, "{'edges': [{'node': null}]}", FINDING_ABSENT, "absent", "" },
        { QUERY, 200, "{'edges': [{}]}", FINDING_UNCLEAR, "mismatch", "" },
        { QUERY, 200, "{'edges': [[]]}", FINDING_UNCLEAR, "mismatch", "" });
    CHECK_ROWS("query_at = /0",
        { QUERY, 200, "[]", FINDING_ABSENT, "absent", "" });
}

Test(delivery_reading, all_else_is_unclear)
{
    CHECK_ROWS("",
        { CALL_SEND, ENDING_TIMED_OUT, 0, "", FINDING_UNCLEAR, "read_timeout", "" },
        { CALL_SEND, ENDING_TIMED_OUT, 201, GOOD, FINDING_UNCLEAR, "read_timeout", "" },
        { CALL_SEND, ENDING_DISCONNECTED, 0, "", FINDING_UNCLEAR, "disconnected", "" },
        { CALL_SEND, ENDING_TRUNCATED, 201, GOOD, FINDING_UNCLEAR, "truncated", "" },
        { CALL_SEND, ENDING_TRUNCATED, 0, "", FINDING_UNCLEAR, "malformed", "" },
        { CALL_SEND, ENDING_TOO_LARGE, 201, GOOD, FINDING_UNCLEAR, "too_large", "" },
        { CALL_SEND, ENDING_INTERRUPTED, 0, "", FINDING_UNCLEAR, "interrupted", "" },
        { SEND, 201, "{'order_id': '7', 'status': 'conf", FINDING_UNCLEAR, "malformed", "" },
        { SEND, 204, "", FINDING_UNCLEAR, "malformed", "" },
        { SEND, 200, "<p>Thank you", FINDING_UNCLEAR, "malformed", "" },
        { SEND, 200, "{'order_id': '70', 'status': 'confirmed', 'supplier_order_id': 'S'}", FINDING_UNCLEAR, "mismatch", "" },
        { SEND, 200, "{'status': 'confirmed', 'supplier_order_id': 'S'}", FINDING_UNCLEAR, "mismatch", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S', 'idempotency_key': 'other'"),
          FINDING_UNCLEAR, "mismatch", "" },
        { SEND, 302, GOOD, FINDING_UNCLEAR, "http_302", "" },
        { SEND, 409, GOOD, FINDING_UNCLEAR, "http_409", "" },
        { SEND, 500, GOOD, FINDING_UNCLEAR, "http_500", "" },
        { SEND, 503, "", FINDING_UNCLEAR, "http_503", "" },
        { QUERY, 429, "", FINDING_UNCLEAR, "http_429", "" });
}

Test(delivery_reading, prechecks_and_webhooks_go_by_status)
{
    CHECK_ROWS("",
        { PRECHECK, 204, "", FINDING_WANTED, "", "" },
        { PRECHECK, 202, "", FINDING_WANTED, "", "" },
        { PRECHECK, 403, "", FINDING_WITHDRAWN, "withdrawn", "" },
        { PRECHECK, 409, "", FINDING_WITHDRAWN, "withdrawn", "" },
        { PRECHECK, 410, "", FINDING_WITHDRAWN, "withdrawn", "" },
        { PRECHECK, 404, "", FINDING_UNCLEAR, "http_404", "" },
        { PRECHECK, 422, "", FINDING_UNCLEAR, "http_422", "" });
    CHECK_ROWS("contract = webhook",
        { SEND, 202, "thanks", FINDING_CONFIRMED, "", "" },
        { SEND, 204, "", FINDING_CONFIRMED, "", "" },
        { SEND, 410, "", FINDING_REJECTED, "rejected", "" },
        { SEND, 422, "", FINDING_UNCLEAR, "http_422", "" },
        { CALL_SEND, ENDING_TRUNCATED, 202, "", FINDING_CONFIRMED, "", "" },
        { CALL_SEND, ENDING_TOO_LARGE, 200, "", FINDING_CONFIRMED, "", "" },
        { CALL_SEND, ENDING_TIMED_OUT, 200, "", FINDING_CONFIRMED, "", "" },
        { CALL_SEND, ENDING_TRUNCATED, 410, "", FINDING_UNCLEAR, "truncated", "" },
        { CALL_PRECHECK, ENDING_TRUNCATED, 200, "", FINDING_UNCLEAR, "truncated", "" });
}
/* clang-format on */

Test(delivery_reading, the_key_never_changes)
{
    struct trial trial;
    char key[KEY_DIGITS + 1];

    trial_begin(&trial, NULL);
    digest_key(key, trial.task);
    cr_assert_str_eq(key, KEY);

    /* The same bytes, parted elsewhere. */
    free(trial.task->tenant);
    free(trial.task->id);
    trial.task->tenant = string_copy("defaul");
    trial.task->id = string_copy("ta");
    digest_key(key, trial.task);
    cr_assert_str_neq(key, KEY);
    trial_end(&trial);
}

static void check_quote(const struct settings *settings, char *words, const char *ending)
{
    char *quote = quote_supplier(settings->catalog.suppliers, NULL, span_of(words), 1);
    size_t size = strlen(quote);

    cr_expect(size <= QUOTE_MAX_SIZE && utf8_is_text(span_of(quote)));
    cr_expect(size >= strlen(ending) && strcmp(quote + size - strlen(ending), ending) == 0, "%s", quote);
    free(quote);
    free(words);
}

Test(delivery_reading, a_suppliers_words_are_kept_short_and_without_secrets)
{
    struct settings *settings = trial_settings("");

    check_quote(settings, string_copy("bad key " TRIAL_SECRET "."), "bad key [secret].");
    check_quote(settings, string_copy("\"sk\\/live\\u002B0123456789\""), "\"[secret]\"");
    check_quote(settings, string_copy("?k=sk%2flive%2B0123456789"), "?k=[secret]");
    check_quote(settings, string_format("%1020s%s", "", TRIAL_SECRET), " [sec");
    check_quote(settings, string_format("%1022s%s", "x", "€"), " x");
    check_quote(settings, string_copy("a\xFF"), "a\xEF\xBF\xBD");
    settings_free(settings);
}

Test(delivery_reading, statuses_match_in_any_case_and_only_read_text_must_be_good)
{
    static const struct row rows[] = {
        { SEND, 201, ORDER("'status': 'CONFIRMED', 'supplier_order_id': 'S-1'"), FINDING_CONFIRMED, "",
          "S-1" },
        { SEND, 200, ORDER("'status': 'Rejected'"), FINDING_REJECTED, "rejected", "" },
        { SEND, 201,
          ORDER("'n\xE9': 'M\xFCller\n\\ud83d \\q', 'status': 'confirmed', 'supplier_order_id': 'S-1'"),
          FINDING_CONFIRMED, "", "S-1" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S-\xFF'"), FINDING_IN_PROGRESS,
          "accepted", "" },
        { SEND, 201, "{'order_id': '7\xFF', 'status': 'confirmed', 'supplier_order_id': 'S-1'}",
          FINDING_UNCLEAR, "malformed", "" },
        { SEND, 201, ORDER("'status': 'confirmed', 'supplier_order_id': 'S-1', 'a': \xFF"), FINDING_UNCLEAR,
          "malformed", "" },
    };

    check_rows("", rows, COUNT_OF(rows));
}

Test(delivery_reading, send_at_and_confirm_statuses_are_for_sends_alone)
{
    static const struct row rows[] = {
        { SEND, 200, "{'order': " GOOD "}", FINDING_CONFIRMED, "", "S-1" },
        { SEND, 200, GOOD, FINDING_UNCLEAR, "mismatch", "" },
        { SEND, 200, "{'order': null}", FINDING_UNCLEAR, "mismatch", "" },
        { SEND, 201, "OK", FINDING_CONFIRMED, "", "" },
        { SEND, 409, "", FINDING_CONFIRMED, "", "" },
        { SEND, 201, "{'order': {'supplier_order_id': 9}}", FINDING_CONFIRMED, "", "9" },
        { SEND, 201, "{'order': {'status': 'REJECTED'}}", FINDING_REJECTED, "rejected", "" },
        { SEND, 201, "{'order': {'status': 'REJ", FINDING_UNCLEAR, "malformed", "" },
        { CALL_SEND, ENDING_TRUNCATED, 201, "O", FINDING_UNCLEAR, "truncated", "" },
        { QUERY, 201, "OK", FINDING_UNCLEAR, "malformed", "" },
        { QUERY, 409, "", FINDING_UNCLEAR, "http_409", "" },
        { QUERY, 200, GOOD, FINDING_CONFIRMED, "", "S-1" },
    };

    check_rows("send_at = /order\nconfirm_statuses = 201, 409", rows, COUNT_OF(rows));
}

Test(delivery_reading, a_query_that_shows_another_order_id_is_not_to_be_quoted)
{
    struct settings *settings = trial_settings("");
    struct observation seen = { .ending = ENDING_COMPLETE,
                                .sent = true,
                                .status = 200,
                                .output = span_of("{\"order_id\": \"of another tenant\"}") };
    struct trial trial;

    trial_begin(&trial, settings);
    cr_expect(reading_of(settings->catalog.suppliers, trial.task, CALL_QUERY, KEY_AS_HEX, &seen).of_another);
    cr_expect_not(
        reading_of(settings->catalog.suppliers, trial.task, CALL_SEND, KEY_AS_HEX, &seen).of_another);
    trial_end(&trial);
    settings_free(settings);
}
