/* catalog/supplier.h - where deliveries go, and how the replies are read. Text that is not set is NULL. */
#pragma once

#include "base/clock.h"
#include "base/lists.h"
#include "base/secret.h"

struct secrets {
    struct secret **items;
    size_t count;
};

enum contract { CONTRACT_ORDER, CONTRACT_WEBHOOK };

struct header {
    char *name;
    char *text; /* a template; NULL if the value is a secret */
    struct secret *secret;
};

/* Of the URLs that the settings give as env:NAME or file:PATH, the parts that must not be shown. */
struct url_parts {
    struct words tokens; /* look like secrets */
    struct words words;  /* may be secrets, or ordinary words */
};

struct supplier {
    char *name;
    enum contract contract;
    char *url, *query_url, *precheck_url, *content_type;
    struct url_parts secret_url_parts;
    struct header *headers;
    size_t header_count;
    struct secrets signing; /* the setting `secret` */
    char *ca_file, *client_cert, *client_key;
    bool allow_plain_http, paused;
    bool loopback;      /* every URL names a loopback host */
    usec key_retention; /* 0, a span, or FOREVER */
    usec settle;        /* FOREVER if not set */
    usec connect_timeout, read_timeout, window;
    usec spacing; /* the setting `rate`, as the time between calls; 0 for no limit */
    int64_t max_sends;
    int64_t max_concurrent; /* 0 if not set */
    struct numbers retry_schedule, reject_statuses, unprocessed_statuses;
    char *order_id_at, *reference_at, *key_at, *status_at, *query_at; /* NULL if empty */
    struct words confirmed_values, rejected_values;
};
