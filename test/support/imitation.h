/* support/imitation.h - a mock that answers as a real API's documents say, and keeps a ledger. One for each
 * test. */
#pragma once

#include "test/support/mock.h"

/* Replies have ' for ". */
struct real_api {
    const char *send_path;
    const char *query_path; /* what comes before the order's name; NULL if there is no look-up */
    bool finds_by_order_id; /* and not by its own reference */

    const char *login;       /* a header line that every call must have */
    const char *basic;       /* USER:PASSWORD, for every call or else for the token */
    const char *token_path;  /* where `basic` buys the token IMITATION_TOKEN */
    const char *send_header; /* another line that a send must have */

    bool takes_forms;        /* and not JSON */
    const char *order_id_at; /* in a send: a field's name, or a JSON Pointer */
    const char *key_header, *key_at;
    enum { TAKES_DUPLICATES, REPLAYS_BY_KEY, REFUSES_A_USED_ORDER_ID } duplicates;
    int overlap_status; /* for a duplicate of a request that is still in progress */

    int order_status;
    const char *order;                      /* with $ORDER_ID, $REFERENCE and $STATUS */
    const char *taken, *pending, *declined; /* the values of $STATUS */
    int refusal_status;
    const char *refusal;
};

#define IMITATION_TOKEN "hush-access-token"

enum verdict {
    TAKE,
    TAKE_LATER, /* pending until it is looked up */
    DECLINE,    /* a 2xx that shows a refusal */
    REFUSE,     /* a 4xx */
};

enum loss {
    NO_LOSS,
    LOST_REQUEST,
    LOST_REPLY,
    LOST_REPLY_AND_OVERLAP, /* the first duplicate finds the request still in progress */
};

struct mock *imitate(const struct real_api *api);

/* The verdict holds for all new orders from now on, and the loss for the next send. */
void imitation_expect(enum verdict verdict, enum loss loss);

struct imitation_ledger {
    int orders;                   /* neither declined nor refused */
    char reference[16], key[300]; /* of the latest */
    char complaint[1000];         /* about the first request that the documents do not allow */
};

struct imitation_ledger imitation_ledger(void);

/* A string to free. */
char *replaced(const char *whole, const char *part, const char *by);
