/* catalog/supplier.h - where deliveries go, and how the replies are read. Text that is not set is NULL. */
#pragma once

#include "base/clock.h"
#include "base/lists.h"
#include "base/secret.h"

struct secrets {
    struct secret **items;
    size_t count;
};

void secrets_add(struct secrets *secrets, struct secret *secret);
void secrets_free(struct secrets *secrets);

enum contract { CONTRACT_ORDER, CONTRACT_WEBHOOK };
enum method { METHOD_POST, METHOD_PUT, METHOD_PATCH, METHOD_DELETE };
enum query_method { QUERY_BY_GET, QUERY_BY_POST };
enum key_format { KEY_AS_HEX, KEY_AS_UUID };
enum callback_proof { PROOF_STANDARD, PROOF_HMAC, PROOF_BEARER };
enum body_format { BODY_JSON, BODY_FORM, BODY_OTHER };

/* The values of the settings, in the order of these. Each list ends with NULL. */
extern const char *const contract_names[], *const method_names[], *const query_method_names[],
                                                                      *const key_format_names[];

#define USUAL_KEY_HEADER "Idempotency-Key"
#define FORM_TYPE "application/x-www-form-urlencoded"

struct header {
    char *name;
    char *text; /* a template; NULL if the value is a secret */
    struct secret *secret;
};

/* Of the URLs and user names that the settings give as env:NAME or file:PATH, what must not be shown. */
struct url_parts {
    struct words tokens; /* look like secrets */
    struct words words;  /* may be secrets, or ordinary words */
};

struct supplier {
    char *name;
    enum contract contract;
    bool is_endpoint;
    char *url, *query_url, *precheck_url, *proxy;
    enum method method;
    enum query_method query_method;
    char *query_body;
    bool has_params; /* some template names one */
    char *content_type;
    enum body_format body_format; /* follows from it */
    char *key_header, *key_in_body;
    enum key_format key_format;
    char *basic_user, *oauth_token_url, *oauth_client_id, *oauth_scope;
    struct secret *basic_password, *oauth_client_secret;
    struct url_parts secret_url_parts;
    struct header *headers;
    size_t header_count;
    struct secrets signing; /* the setting `secret` */
    char *ca_file, *client_cert, *client_key;
    bool allow_plain_http, paused;
    bool loopback;      /* every URL, the proxy's too, names a loopback host */
    usec key_retention; /* 0, a span, or FOREVER */
    usec settle;        /* FOREVER if not set */
    usec connect_timeout, read_timeout, window;
    usec spacing; /* the setting `rate`, as the time between calls; 0 for no limit */
    int64_t max_sends;
    int64_t max_concurrent; /* 0 if not set */
    struct numbers retry_schedule, confirm_statuses, reject_statuses, unprocessed_statuses;
    char *order_id_at, *reference_at, *key_at, *status_at, *send_at, *query_at; /* NULL if empty */
    struct words confirmed_values, rejected_values;
    struct secrets callback_secret;
    char *callback_auth, *callback_at;
    enum callback_proof callback_proof; /* follows from callback_auth, */
    const char *callback_header;        /* and this points into it, for PROOF_HMAC */
    usec callback_within;               /* 0 if not set */
};

static inline bool supplier_takes_callbacks(const struct supplier *supplier)
{
    return supplier->callback_secret.count > 0;
}

/* Takes over the name. The caller gives the header its value. */
struct header *supplier_add_header(struct supplier *supplier, char *name);
void supplier_free_headers(struct supplier *supplier);

bool supplier_sets_header(const struct supplier *supplier, const char *name);
bool supplier_sends_key(const struct supplier *supplier);

/* For confirmed_values and rejected_values, which match in any case. False for NULL. */
bool status_is_among(const struct words *values, const char *status);

/* Adds what follows "Basic ": of its OAuth client if it has one, else of its basic_user. */
void supplier_add_login(struct buffer *out, const struct supplier *supplier);
