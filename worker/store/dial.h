/* store/dial.h - opens a connection to PostgreSQL without blocking the loop.
 *
 * libpq's non-blocking connect blocks on DNS and never gives up on a silent host of a multi-host URL. So its
 * blocking one runs on a short-lived thread that shares nothing with the worker. */
#pragma once

#include <libpq-fe.h>

/* Returns a descriptor that becomes readable when the attempt has ended, or -1. */
int dial_start(const char *url, const char *application_name);

/* Closes the descriptor. The connection, which may have failed, is the caller's. NULL if the attempt has not
 * ended, which abandons it. */
PGconn *dial_finish(int descriptor);
