/* master/cli/reasons.h - reason codes in plain words, the same that the console shows. */
#pragma once

/* A sentence or two, to free. NULL if the reason is NULL or has none. */
char *reason_meaning(const char *reason);
