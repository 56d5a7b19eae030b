#include "task/delivery/namesake.h"

#include <stdlib.h>
#include <string.h>

#include "task/delivery/quote.h"

bool namesake_is_possible(const struct delivery *delivery, const struct reading *reading)
{
    const char *known = delivery->record.reference;

    return reading->by_order_id && (known == NULL || !span_is(span_of(reading->reference), known));
}

struct action namesake_seek(struct delivery *delivery, struct reading *reading)
{
    const struct observation *seen = &delivery->event->seen;
    struct kept_reply *reply = &delivery->record.call.reply;

    *reply = (struct kept_reply){ .status = seen->status,
                                  .finding = reading->finding,
                                  .retry_after = seen->retry_after,
                                  .reference = reading->reference,
                                  .words = quote_supplier(delivery->supplier, seen->token, seen->output, 1) };
    memcpy(reply->reason, reading->reason, REASON_ROOM);
    reading->reference = NULL;
    return (struct action){ .type = ACTION_FIND_CONTROL, .control = { .namesake = true } };
}

struct reading namesake_judge(struct delivery *delivery, struct observation *seen, char **words)
{
    struct kept_reply reply = delivery->record.call.reply;
    struct reading reading = { .finding = (enum finding)reply.finding, .reference = reply.reference };

    memcpy(reading.reason, reply.reason, REASON_ROOM);
    if (delivery->event->seen.control != NULL) {
        free(reply.reference);
        reading = (struct reading){ .finding = FINDING_UNCLEAR, .reason = "mismatch", .of_another = true };
    }
    delivery->record.call.reply = (struct kept_reply){ 0 };
    *words = reply.words;
    *seen = (struct observation){ .sent = true,
                                  .status = (int)reply.status,
                                  .output = span_of(reply.words),
                                  .retry_after = reply.retry_after };
    return reading;
}
