/* unit/delivery_world.h - simulated suppliers for the property test.
 *
 * A supplier does the worst that the settings of each send allow: it lets requests land as late as `settle`
 * says, forgets a key the moment that `key_retention` is over, and may refuse an order once and take it the
 * next time. Its gateway may answer every query with 404. Its callbacks come at any time after the fact,
 * any number of times, or never. */
#pragma once

#include <criterion/criterion.h>

#include "test/unit/delivery_trial.h"

enum { MAX_REQUESTS = 256 };

/* The settings that a daemon may have. */
enum variant { VARIANT_FIRST, VARIANT_MOVED, VARIANT_WEBHOOK, VARIANT_REMEMBERS, VARIANT_QUICK, VARIANTS };

enum fate { FATE_NONE, FATE_REFUSED, FATE_ORDERED };

/* What the supplier at one url knows of the key. */
struct books {
    usec key_seen_at; /* 0 while it does not know the key */
    usec retention;
    enum fate fate;
};

/* A send that the supplier will process. */
struct request {
    struct books *books;
    usec lands_at, retention;
    bool acknowledged, landed;
    enum fate fate; /* once it has landed */
    char key[KEY_ROOM];
};

struct world {
    uint64_t seed, random;
    struct settings *const *variants;
    struct trial trial;

    struct request requests[MAX_REQUESTS];
    int request_count;
    struct books books[2]; /* at the first url, and at the one that it moves to */
    int orders;

    bool has_control; /* the store has kept an earlier order */
    bool gateway_lies;
};

/* Not cr_assert(), which reports each success to the runner. */
#define require(world, condition)                                                                            \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            cr_assert_fail("seed %lu: not so: %s\n%s", (world)->seed, #condition,                            \
                           (world)->trial.task->progress);                                                   \
    } while (0)

int64_t below(struct world *world, int64_t bound);
bool one_in(struct world *world, int64_t odds);

/* Each is to be freed. */
void world_deal_settings(struct world *dealer, struct settings *variants[static VARIANTS]);

/* As today's settings have it. */
const struct supplier *world_supplier(const struct world *world);

void world_pass(struct world *world, usec span);

/* The supplier's side of the call that the delivery is making. */
struct observation world_serve(struct world *world);

/* A frozen worker writes its send after all, within its window. */
void world_send_late(struct world *world);

bool world_may_have_order(struct world *world);

/* Whether a request that was acknowledged has yet to be processed. */
bool world_has_queued(const struct world *world);

/* Whether every send went to the first url, whose query shows each order within `settle` and for good. */
bool world_shows_all(const struct world *world);

/* A callback that was true of one of the requests at some time, to free. NULL if there is none. */
char *world_callback(struct world *world);
