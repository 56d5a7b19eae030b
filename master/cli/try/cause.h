/* master/cli/try/cause.h - why a reply did not count as it should, and which setting to change. Pure. */
#pragma once

#include "master/cli/try/roundtrip.h"

/* Sentences without secrets, to free, for a roundtrip that had no effect, was unclear or showed an
 * unfinished order. */
char *cause_of(const struct roundtrip *roundtrip);
