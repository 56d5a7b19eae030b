#include "master/cli/try/fit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "master/cli/try/cause.h"

PRINTF_LIKE(2, 3)
static void add(struct words *remarks, const char *format, ...)
{
    struct buffer text = { 0 };
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    words_add(remarks, buffer_span(&text));
    buffer_free(&text);
}

static void add_with_cause(struct words *remarks, const char *remark, const struct roundtrip *roundtrip)
{
    char *cause = cause_of(roundtrip);

    add(remarks, "%s %s", remark, cause);
    free(cause);
}

static bool found(const struct roundtrip *roundtrip, enum finding finding)
{
    return roundtrip->supplier != NULL && roundtrip->reading.finding == finding;
}

bool fit_shows_order(const struct roundtrip *roundtrip)
{
    return found(roundtrip, FINDING_CONFIRMED) || found(roundtrip, FINDING_IN_PROGRESS);
}

static bool both_have_references(const struct roundtrip *one, const struct roundtrip *other)
{
    return one->reading.reference != NULL && other->reading.reference != NULL;
}

static bool references_differ(const struct roundtrip *one, const struct roundtrip *other)
{
    return both_have_references(one, other) && strcmp(one->reading.reference, other->reading.reference) != 0;
}

/* What merely echoes our own name for the order is the same for a duplicate. */
static bool reference_is_echo(const struct roundtrip *roundtrip)
{
    struct span reference = span_of(roundtrip->reading.reference);

    return span_is(reference, roundtrip->task->draft.order_id) || span_is(reference, roundtrip->key);
}

static void judge_send(struct fit *fit, const struct evidence *evidence)
{
    const struct roundtrip *send = &evidence->send;
    bool refused = found(send, FINDING_REJECTED), ignored = found(send, FINDING_NO_EFFECT);

    if ((refused || ignored) && fit_shows_order(&evidence->query))
        add(&fit->faults,
            "The reply to the send counts as \"no order\", yet the query finds one. Unless this order id was "
            "used "
            "before, take what that reply showed out of %s.",
            ignored                                ? "unprocessed_statuses"
            : status_is_success(send->seen.status) ? "rejected_values"
                                                   : "reject_statuses");
    else if (refused && send->supplier->contract == CONTRACT_WEBHOOK)
        add(&fit->faults, "The status 410 says that the receiver is gone. Check url.");
    else if (refused)
        add(&fit->faults, "The supplier refused the order, so nothing shows that a confirmation would be "
                          "understood. Try a payload that it accepts.");
    else if (ignored)
        add_with_cause(&fit->faults, "The send had no effect.", send);
    else if (found(send, FINDING_UNCLEAR))
        add_with_cause(&fit->faults, "The send is in doubt, and may have had its effect.", send);
    else if (found(send, FINDING_IN_PROGRESS) && found(&evidence->query, FINDING_CONFIRMED))
        add_with_cause(&fit->notes, "It took a query to confirm the order.", send);
    else if (found(send, FINDING_IN_PROGRESS) && supplier_takes_callbacks(send->supplier))
        add_with_cause(&fit->notes, "The order waits for a callback, which only a daemon can take.", send);
    else if (found(send, FINDING_IN_PROGRESS))
        add_with_cause(&fit->faults, "The reply to the send does not confirm the order.", send);
}

static void judge_absence(struct fit *fit, const struct evidence *evidence)
{
    const struct roundtrip *query = &evidence->query;

    if (!status_is_success(evidence->send.seen.status) && !fit_shows_order(&evidence->send))
        return;
    add(&fit->faults,
        "The query says \"absent\" of the order that was just placed. %s, or the look-up lags. "
        "Check %s, and leave settle unset until the query finds an order.",
        query->seen.status == 404 ? "Either the 404 is that of a gateway or a wrong path"
                                  : "Either it looks in the wrong place",
        query->seen.status == 404 ? "query_url" : "query_url, query_body and query_at");
}

static void judge_query(struct fit *fit, const struct evidence *evidence)
{
    const struct roundtrip *send = &evidence->send, *query = &evidence->query;

    if (found(query, FINDING_ABSENT))
        judge_absence(fit, evidence);
    else if (found(query, FINDING_REJECTED) && fit_shows_order(send))
        add(&fit->faults,
            "The query shows the order as refused, though the send did not. Check rejected_values, "
            "or try a payload that the supplier accepts.");
    else if (found(query, FINDING_IN_PROGRESS) || found(query, FINDING_UNCLEAR) ||
             found(query, FINDING_NO_EFFECT))
        add_with_cause(&fit->faults, "The query does not confirm the order.", query);
    else if (found(send, FINDING_CONFIRMED) && references_differ(send, query))
        add(&fit->faults,
            "The query shows another reference than the send did. Use an order id that is new to "
            "the supplier, and check reference_at and query_url.");

    if (evidence->absent_after > 0 && fit_shows_order(query))
        add(evidence->absent_after >= send->supplier->settle ? &fit->faults : &fit->notes,
            "The query still missed the order %" PRId64
            " ms after the send. settle must be far longer than that.",
            evidence->absent_after / MILLISECOND);
}

static void judge_decoy(struct fit *fit, const struct roundtrip *decoy)
{
    const struct shown *shown = &decoy->shown;
    int status = decoy->seen.status;

    if (found(decoy, FINDING_ABSENT)) {
        if (decoy->reading.foreign)
            add(&fit->notes, "The 404 for a missing order is neither empty nor JSON. It counts only once the "
                             "supplier has confirmed an order that the query can be tested on.");
    } else if (shown->order_id != NULL || shown->key != NULL || fit_shows_order(decoy)) {
        add(&fit->faults,
            "The query answers with an order when it is asked for one that does not exist. Check "
            "that query_url or query_body names the order as the supplier expects.");
    } else if (decoy->seen.ending == ENDING_COMPLETE && (status_is_success(status) || status == 400)) {
        add(&fit->faults,
            "An order that does not exist does not count as absent. That takes a 404, or null or "
            "too short a list at query_at. Check query_at and query_url.");
    } else {
        add_with_cause(&fit->faults, "An order that does not exist does not count as absent.", decoy);
    }
}

static void judge_duplicate(struct fit *fit, const struct evidence *evidence)
{
    const struct roundtrip *send = &evidence->send, *resend = &evidence->resend;
    bool promised = send->supplier->key_retention > 0;
    struct words *remarks = promised ? &fit->faults : &fit->notes;
    bool refused =
        !found(resend, FINDING_NO_EFFECT) && resend->seen.status >= 400 && resend->seen.status < 500;

    /* A reply that only accepts an order may not name it yet. */
    const struct roundtrip *first = send->reading.reference != NULL ? send : &evidence->query;

    if (references_differ(first, resend))
        add(remarks,
            "The second send has another reference, so the supplier keeps duplicates and now has two orders. "
            "%s",
            promised
                ? "With key_retention set, taskwell would order twice. Remove it, or correct key_header, "
                  "key_in_body or key_format."
                : "Leave key_retention unset.");
    else if (both_have_references(first, resend) && !reference_is_echo(resend))
        add(&fit->notes, "The second send has the same reference, so the duplicate was removed. %s",
            promised ? "Only the supplier can say that this holds for all of key_retention."
                     : "Ask the supplier for how long that holds, and set key_retention.");
    else if (refused && found(&evidence->query, FINDING_CONFIRMED))
        add(&fit->notes, "The supplier refused the second send. A lost reply is settled by the query.");
    else if (refused)
        add(remarks,
            "The supplier refused the second send, so a resend cannot confirm an order. That takes a "
            "query_url that works.");
    else if (fit_shows_order(resend) || found(resend, FINDING_REJECTED))
        add(remarks,
            "No references show whether the duplicate was removed. Set reference_at, or count the orders "
            "at the supplier before you trust key_retention.");
    else
        add_with_cause(&fit->faults, "The second send does not show whether duplicates are removed.", resend);
}

static void judge_repeated_webhook(struct fit *fit, const struct roundtrip *resend)
{
    if (found(resend, FINDING_CONFIRMED))
        add(&fit->notes,
            "Both sends had the same webhook-id. Only the receiver can say whether it acted once.");
    else
        add(&fit->faults,
            "The second send was not confirmed. A receiver must answer a repeat with a 2xx too.");
}

static void note_untried(struct fit *fit, const struct evidence *evidence)
{
    const struct supplier *supplier = evidence->send.supplier;

    if (!fit_shows_order(&evidence->send) || supplier->contract == CONTRACT_WEBHOOK)
        return;
    if (supplier->query_url != NULL && evidence->query.supplier == NULL)
        add(&fit->faults, "The query needs {reference}, and the send's reply gave none. Check reference_at.");
    if (supplier->query_url == NULL && supplier->key_retention == 0)
        add(&fit->notes, "With neither query_url nor key_retention, each lost reply needs a person.");
    if (supplier->key_retention > 0 && evidence->resend.supplier == NULL)
        add(&fit->notes, "key_retention was not tested. --twice does that.");
}

struct fit fit_of(const struct evidence *evidence)
{
    struct fit fit = { 0 };

    judge_send(&fit, evidence);
    judge_query(&fit, evidence);
    if (evidence->decoy.supplier != NULL)
        judge_decoy(&fit, &evidence->decoy);
    if (evidence->resend.supplier != NULL && evidence->resend.supplier->contract == CONTRACT_WEBHOOK)
        judge_repeated_webhook(&fit, &evidence->resend);
    else if (evidence->resend.supplier != NULL)
        judge_duplicate(&fit, evidence);
    note_untried(&fit, evidence);
    return fit;
}

void fit_free(struct fit *fit)
{
    words_free(&fit->faults);
    words_free(&fit->notes);
}
