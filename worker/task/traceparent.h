/* task/traceparent.h - the W3C Trace Context header that a task keeps and hands on. Pure. */
#pragma once

enum { TRACEPARENT_MAX_SIZE = 512 };

/* The text itself if it is well formed, and so safe in a header and a variable. Else NULL, as for NULL. */
const char *traceparent_checked(const char *text);
