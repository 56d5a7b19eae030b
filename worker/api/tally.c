#include "api/tally.h"

#include "task/kind.h"
#include "task/permit.h"

bool tally_is_configured(const struct tally *tally, const struct catalog *catalog)
{
    const struct kind *kind = kind_named(span_of(tally->kind));

    return kind != NULL && permit_lane(catalog, tally->tenant, kind, tally->target) &&
           !span_is(span_of(tally->reason), REASON_NOT_CONFIGURED);
}

int64_t tally_needs_person(const struct tally *tally, const struct catalog *catalog)
{
    return tally->state == STATE_UNKNOWN && !tally_is_configured(tally, catalog) ? tally->count
                                                                                 : tally->needs_person;
}
