/* support/proxy.h - stands between daemons and their database, and breaks a connection around a commit. */
#pragma once

#include "test/support/database.h"

struct proxy;

/* From now on the database's `url` leads through the proxy, so call it before the daemon starts. */
struct proxy *proxy_start(struct database *database);

/* Also speaks TLS to the daemons, and writes the rows of an answer in records as large as TLS allows. */
struct proxy *proxy_start_tls(struct database *database);

/* How many transactions daemons have ended through it. */
int proxy_transactions(struct proxy *proxy);

enum trap {
    CUT_BEFORE_COMMIT,  /* the statement never arrives, and the connection closes */
    CUT_AFTER_COMMIT,   /* the transaction ends, its answer never arrives, and the connection closes */
    HOLD_AFTER_COMMIT,  /* the transaction ends, and its answer waits for proxy_release() */
    HOLD_BEFORE_COMMIT, /* the statement waits for proxy_release() */
    CUT_THEN_COMMIT,    /* the daemon's side closes, and the statement still arrives at proxy_release() */
};

/* Springs once, on the next connection on which a daemon sends `marker`, such as a task's id. */
void proxy_arm(struct proxy *proxy, enum trap trap, const char *marker);
bool proxy_has_sprung(struct proxy *proxy);
void proxy_release(struct proxy *proxy);

/* The trapped transaction has ended at the server, or its connection has. */
bool proxy_is_clear(struct proxy *proxy);

/* While it is down, it closes every connection, old or new. */
void proxy_set_down(struct proxy *proxy, bool down);
