/* catalog/credential.h - tells from its name whether a value proves who we are. */
#pragma once

#include "base/text.h"

/* For the name of a header or a query parameter, in any case. */
bool looks_like_credential(struct span name);
