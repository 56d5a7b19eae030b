#include "store/listing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/private.h"
#include "store/row.h"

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
    store->load++;
    return listing;
}

static void listing_free(struct listing *listing)
{
    listing->store->load--;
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
            if (row_is_null(&row))
                page.more = true;
            else
                page.tasks[page.count++] = row_task(&row);
        }
    }
    listing->page_answered(listing->arg, problem, &page);
    for (size_t i = 0; i < page.count; i++)
        task_free(page.tasks[i]);
    free(page.tasks);
    listing_free(listing);
}

void store_list(struct store *store, const struct filter *filter, page_fn *answered, void *arg)
{
    struct listing *listing = listing_new(store, on_listed, arg);
    struct statement *statement =
        query_add(&listing->query,
                  "SELECT task FROM taskwell.page("
                  "taskwell.find($1, $2, $3, $4, $5, $6, $7::jsonb, $8, $9, $10, $11, $12 + 1), $12, $13)");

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
    statement_moment(statement, filter->before_created_at);
    statement_text(statement, filter->before_id);
    statement_integer(statement, filter->limit);
    statement_bigint(statement, PAGE_BYTES);
    link_send(store->query_link, &listing->query);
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

            tally->lane = row_text(&row);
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

void store_summary(struct store *store, const char *tenant, summary_fn *answered, void *arg)
{
    struct listing *listing = listing_new(store, on_summed, arg);

    listing->summary_answered = answered;
    statement_text(query_add(&listing->query, "SELECT * FROM taskwell.summary($1)"), tenant);
    link_send(store->query_link, &listing->query);
}
