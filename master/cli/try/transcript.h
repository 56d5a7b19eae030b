/* master/cli/try/transcript.h - prints roundtrips, without secrets or control characters. */
#pragma once

#include "master/cli/try/roundtrip.h"

/* One line, at once. What it quotes must be free of secrets already. */
void transcript_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Of a roundtrip that is prepared. */
void transcript_request(const struct roundtrip *roundtrip);

/* Of one that was performed: the reply, what each pointer found and what it counts as. */
void transcript_reply(const struct roundtrip *roundtrip);
