/* Connections to the store, driven turn by turn on a loop of the test's own. */
#include <event2/event.h>
#include <unistd.h>

#include "store/link.h"
#include "test/support/stage.h"
#include "test/support/support.h"

static void on_done(struct query *query)
{
    query_clear(query);
    *(bool *)query->arg = true;
}

struct errand {
    struct query query;
    bool is_done;
};

static void send_large(struct link *link, struct errand *errand)
{
    const char *padding = text("%9000s", ""); /* more than libpq gathers before it sends */

    *errand = (struct errand){ .query = { .done = on_done, .arg = &errand->is_done } };
    for (int i = 0; i < 8; i++)
        statement_span(query_add(&errand->query, "SELECT 1"), span_of(padding));
    link_send(link, &errand->query);
}

static enum fate await_fate(struct event_base *loop, const struct errand *errand)
{
    while (!errand->is_done)
        event_base_loop(loop, EVLOOP_ONCE);
    return errand->query.fate;
}

/* libpq closes a dead socket in the middle of a send, and the next descriptor to be opened gets its number.
 */
STORY(links, one_that_dies_in_a_send_does_not_keep_another_from_connecting)
{
    struct database *database = database_new();
    struct event_base *loop = event_base_new();
    struct link_group group = { 0 };
    struct link_setup setup = { .loop = loop,
                                .url = postgres_url(database->port, database->name),
                                .name = "dies",
                                .timeout = 10 * SECOND,
                                .group = &group };
    struct errand first, lost, last;

    event_base_priority_init(loop, LOOP_PRIORITIES);
    struct link *dying = link_new(setup), *other = link_new(setup);
    send_large(dying, &first);
    cr_assert_eq(await_fate(loop, &first), FATE_COMMITTED, "%s", first.query.problem.detail);
    assert_sql(database, "t",
               "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
               " WHERE application_name = 'dies' AND datname = current_database()");
    for (int spare = 0; spare < 16; spare++) /* so that no lower number is free */
        cr_assert_geq(dup(0), 0);

    send_large(dying, &lost);
    send_large(other, &last);
    cr_assert_eq(await_fate(loop, &lost), FATE_IN_DOUBT);
    cr_assert_eq(await_fate(loop, &last), FATE_COMMITTED, "%s", last.query.problem.detail);
    link_free(dying);
    link_free(other);
    event_base_free(loop);
}
