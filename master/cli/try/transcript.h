/* master/cli/try/transcript.h - prints roundtrips, without secrets or control characters. */
#pragma once

#include "master/cli/try/roundtrip.h"

/* Of a roundtrip that is prepared. */
void transcript_request(const struct roundtrip *roundtrip);

/* Of one that was performed: the reply, what each pointer found and what it counts as. */
void transcript_reply(const struct roundtrip *roundtrip);
