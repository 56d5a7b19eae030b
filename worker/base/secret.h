/* base/secret.h - a value that the settings name as env:NAME or file:PATH and never hold in clear. */
#pragma once

#include "base/problem.h"

struct secret;

bool secret_is_reference(const char *text);

/* Reads it for the first time. A problem names the reference and never the value. */
struct secret *secret_open(const char *reference, struct problem *problem);

/* One that comes from elsewhere than the settings. The value is copied. */
struct secret *secret_holding(const char *value);
void secret_free(struct secret *secret);

/* Reads a file again if it has changed. If that fails, the last value stays and the log says so. */
void secret_refresh(struct secret *secret);

/* NULL for a variable. */
const char *secret_path(const struct secret *secret);

/* Does no I/O. Never empty, and without the line end that editors add. Good until the next refresh. */
const char *secret_value(const struct secret *secret);
