/* api/api.h - the HTTP interface of one worker. */
#pragma once

#include <openssl/types.h>

#include "run/runner.h"
#include "settings/settings.h"
#include "shm/segment.h"

struct event_base;

struct api_setup {
    struct event_base *loop;
    const struct settings *settings;
    struct segment *segment;
    struct runner *runner;
    int listener;
    SSL_CTX *tls;
};

struct api *api_new(const struct api_setup *setup);

/* Stops accepting, and closes each connection after its next reply. For a stop it also refuses new submits
 * as `stopping`. A stop may follow a reload. */
void api_leave(struct api *api, enum leaving why);

/* After api_leave(): every request is answered and written out. After a reload, idle connections have also
 * had a moment to send one more request. */
bool api_is_drained(const struct api *api);

/* Call it after runner_free(), which answers all that is outstanding. */
void api_free(struct api *api);
