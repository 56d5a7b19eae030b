#include "store/listing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/store.h"
#include "task/kind.h"
#include "task/permit.h"

enum { PAGE_BYTES = 4 << 20 }; /* a page ends with the task that passes this */

struct listing {
    struct query query;
    struct store *store;
    page_fn *page_answered;
    summary_fn *summary_answered;
    void *arg;
};

static struct listing *listing_new(struct store *store, void (*done)(struct query *), void *arg)
{
    struct listing *listing = memory_new(1, sizeof *listing);

    *listing = (struct listing){ .query = { .done = done, .arg = listing }, .store = store, .arg = arg };
    store_count_load(store, 1);
    return listing;
}

static void listing_free(struct listing *listing)
{
    store_count_load(listing->store, -1);
    query_clear(&listing->query);
    free(listing);
}

static void on_listed(struct query *query)
{
    struct listing *listing = query->arg;
    const struct problem *problem = query->fate == FATE_COMMITTED ? NULL : &query->problem;
    struct page page = { 0 };

    if (problem == NULL) {
        page.tasks = memory_new((size_t)PQntuples(query->statements[0].result), sizeof(struct task *));
        ROW_EACH (row, query->statements[0].result) {
            page.tasks[page.count] = row_task(&row);
            page.more = page.tasks[page.count] == NULL;
            page.count += !page.more;
        }
    }
    listing->page_answered(listing->arg, problem, &page);
    for (size_t i = 0; i < page.count; i++)
        task_free(page.tasks[i]);
    free(page.tasks);
    listing_free(listing);
}

/* The tenant's lanes that these settings can run, as far as their tasks can be Unknown. */
static void add_served(struct statement *statement, const struct catalog *catalog,
                       const struct filter *filter)
{
    statement_begin_array(statement, ELEMENT_TEXT);
    for (const struct kind *const *kind = kinds; filter->needs_person && *kind != NULL; kind++) {
        const char *target;

        for (size_t i = 0; (target = kind_target(*kind, catalog, i)) != NULL; i++) {
            char *lane = string_format("%s/%s", (*kind)->name, target);

            if (permit_lane(catalog, filter->tenant, *kind, target))
                statement_text(statement, lane);
            free(lane);
        }
    }
    statement_end_array(statement);
}

void store_list(struct store *store, struct link *link, const struct filter *filter, page_fn *answered,
                void *arg)
{
    struct listing *listing = listing_new(store, on_listed, arg);
    struct statement *statement = query_add(
        &listing->query,
        "SELECT * FROM taskwell.list($1, $2, $3, $4, $5, $6, $7::jsonb, $8, $9, $10, $11, $12, $13, $14)");

    listing->page_answered = answered;
    statement_text(statement, filter->tenant);
    statement_text(statement, filter->state);
    statement_text(statement, filter->kind);
    statement_text(statement, filter->to);
    statement_text(statement, filter->order_id);
    statement_text(statement, filter->reason);
    statement_text(statement, filter->labels);
    statement_moment(statement, filter->since);
    statement_bool(statement, filter->needs_person);
    add_served(statement, store_event(store, EVENT_START).catalog, filter);
    statement_moment(statement, filter->before_created_at);
    statement_text(statement, filter->before_id);
    statement_integer(statement, filter->limit);
    statement_bigint(statement, PAGE_BYTES);
    link_send(link, &listing->query);
}

static void on_summed(struct query *query)
{
    struct listing *listing = query->arg;
    const struct problem *problem = query->fate == FATE_COMMITTED ? NULL : &query->problem;
    struct tally *tallies = NULL;
    size_t count = 0;

    if (problem == NULL) {
        tallies = memory_new((size_t)PQntuples(query->statements[0].result), sizeof *tallies);
        ROW_EACH (row, query->statements[0].result) {
            struct tally *tally = &tallies[count++];

            tally->kind = row_text(&row);
            tally->target = row_text(&row);
            state_parse(span_of(row_text(&row)), &tally->state);
            tally->reason = row_text(&row);
            tally->count = row_number(&row);
            tally->needs_person = row_number(&row);
        }
    }
    listing->summary_answered(listing->arg, problem, tallies, count);
    free(tallies);
    listing_free(listing);
}

void store_summary(struct store *store, struct link *link, const char *tenant, summary_fn *answered,
                   void *arg)
{
    struct listing *listing = listing_new(store, on_summed, arg);

    listing->summary_answered = answered;
    statement_text(query_add(&listing->query, "SELECT * FROM taskwell.summary($1)"), tenant);
    link_send(link, &listing->query);
}
