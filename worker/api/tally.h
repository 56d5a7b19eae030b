/* api/tally.h - what a count of open tasks means under this daemon's settings. Pure. */
#pragma once

#include "store/listing.h"

/* Whether the settings let these tasks run. */
bool tally_is_configured(const struct tally *tally, const struct catalog *catalog);

/* Nobody will ask about Unknown tasks that are not configured, so they all need a person. */
int64_t tally_needs_person(const struct tally *tally, const struct catalog *catalog);
