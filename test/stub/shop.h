/* stub/shop.h - the supplier that the stub plays: its paths, and what each answers. */
#pragma once

#include "test/stub/journal.h"

struct shop {
    bool keeps_duplicates;
    struct ledger *ledger;
    struct outbox *outbox;
    struct faults faults;
    struct journal journal;
};

/* For evhttp_set_gencb(), with the shop as its argument. */
void shop_serve(struct evhttp_request *request, void *arg);
