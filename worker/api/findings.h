/* api/findings.h - what needs attention, and the words for it. Pure. */
#pragma once

#include "base/json.h"

/* The gravest first. */
enum finding_code {
    FINDING_DISK_FULL,
    FINDING_STANDBY_MISSING,
    FINDING_COMMITS_FAILING,
    FINDING_NEEDS_PERSON,
    FINDING_NOT_CONFIGURED,
    FINDING_SUPPLIER_AILING,
    FINDING_NO_WORKER,
    FINDING_SEQUENCE_BLOCKED,
    FINDING_ENDPOINT_DISABLED,
    FINDING_SUPPLIER_PAUSED,
    FINDING_COMMAND_PAUSED,
    FINDING_QUEUE_PAUSED,
    FINDING_OLD_SNAPSHOT,
    FINDING_ASYNCHRONOUS_STANDBY,
    FINDING_NO_FSYNC,
    FINDING_CODES
};

enum { FINDINGS_OF_A_CODE = 20 };

/* Starts out zeroed. */
struct findings {
    struct buffer written[FINDING_CODES];
    int64_t counts[FINDING_CODES], left_out;
};

/* The tenant and the subject may be NULL. `amount` is 0 where nothing is counted. */
void findings_add(struct findings *findings, enum finding_code code, const char *tenant, const char *subject,
                  int64_t amount);

/* Adds those of taskwell.findings(). */
void findings_add_stored(struct findings *findings, struct span json);

void findings_write(struct buffer *out, const struct findings *findings);
void findings_free(struct findings *findings);
