#include "store/store.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/private.h"

#define CONTROL_LOCK_TIMEOUT (200 * MILLISECOND)

struct link *store_link_new(struct store *store, const char *name, usec lock_timeout,
                            enum loop_priority priority)
{
    const struct store_setup *setup = &store->setup;

    return link_new((struct link_setup){ setup->loop, setup->url, name, setup->server->db_timeout,
                                         lock_timeout, priority, &store->demotions });
}

struct store *store_new(const struct store_setup *setup)
{
    struct store *store = memory_new(1, sizeof *store);

    store->setup = *setup;
    store->tickets.next = 1;
    store->clock_offset = clock_wall() - clock_monotonic();
    store->read_link = store_link_new(store, "taskwell read", 0, ORDINARY);
    store->query_link = store_link_new(store, "taskwell query", 0, ORDINARY);
    store->control_link = store_link_new(store, "taskwell control", CONTROL_LOCK_TIMEOUT, ORDINARY);
    store->writers = writers_new(store);
    store->reader = reader_new(store);
    return store;
}

void store_free(struct store *store)
{
    link_free(store->control_link);
    link_free(store->query_link);
    writers_free(store->writers);
    link_free(store->read_link);
    reader_free(store->reader);
    free(store->tickets.doubted);
    free(store);
}

size_t store_load(const struct store *store)
{
    return store->load;
}

usec store_commit_time(const struct store *store)
{
    return store->commit_time;
}

usec store_clock_offset(const struct store *store)
{
    return store->clock_offset;
}
