/* store/weighed_claim.h - claims events, or deliveries with their payloads, as far as there is room for them
 * in memory. See sql/endpoints/claim.sql. */
#pragma once

#include "store/write.h"

struct weighed_claim {
    struct write write; /* first, so that the routine finds the rest */
    struct claim claim;
    struct level *level; /* the caller's, like the next */
    usec began_at;
    int64_t revision; /* of the endpoint */
    size_t room;      /* for the large tasks of all claims of its routine in this commit */

    bool outdated; /* the endpoint has another revision, and nothing was taken */
    bool deferred; /* some found no room */
    bool has_more;
};

extern const struct routine claim_events, claim_deliveries;
