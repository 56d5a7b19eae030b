/* support/endpoints.h - a receiver for endpoints, on loopback, and the steps that their stories share.
 *
 * A test has one receiver. The endpoint NAME is its path /NAME. */
#pragma once

#include "test/support/mock.h"
#include "test/support/support.h"

/* Settings for a daemon with `db_url`. */
const char *with_secrets_key(void);

/* It answers 200, unless told otherwise. */
struct mock *receiver_start(void);

/* From now on that endpoint gets this status, with the whole request as the body. */
enum { HANGS = 0 };
void receiver_answers(const char *name, int status);

/* From now on each `period`th request of that endpoint gets a 500. */
void receiver_fails_every(const char *name, int period);

/* The requests of one endpoint, or of all for NULL, whatever they were answered. */
int received(const char *name);
const char *received_request(const char *name, int index);

/* The bodies that it answered with 200, in order and parted by spaces. */
const char *accepted_bodies(const char *name);

/* "" if the request has no such header. */
const char *header_in(const char *request, const char *name);

/* Whether one of the request's signatures is by this secret. */
bool is_signed_by(const char *request, const char *secret);

/* The body and the members have ' for ". add_endpoint() puts a new one at the receiver. */
struct reply *put_endpoint(const struct daemon *daemon, const char *name, const char *body);
struct reply *add_endpoint(const struct daemon *daemon, const char *name, const char *members);
struct reply *delete_endpoint(const struct daemon *daemon, const char *name);

/* Adds paused endpoints copy-00001 and so on, quickly. Their secrets do not open. */
void copy_endpoint_paused(struct database *database, const char *name, int count);

/* Submits an event of the type "paid" whose payload is its id, and returns it once it has succeeded. */
struct reply *send_event(const struct daemon *daemon, const char *id, const char *members);
