#include "store/listing.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/row.h"
#include "store/store.h"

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
    struct page page = { .matches = -1 };

    if (problem == NULL) {
        page.tasks = memory_new((size_t)PQntuples(query->statements[0].result), sizeof(struct task *));
        ROW_EACH (row, query->statements[0].result) {
            page.tasks[page.count] = row_task(&row);
            page.more = page.tasks[page.count] == NULL;
            page.count += !page.more;
        }
        if (query->count > 1)
            page.matches = row_number(&(struct row){ .result = query->statements[1].result });
    }
    listing->page_answered(listing->arg, problem, &page);
    for (size_t i = 0; i < page.count; i++)
        task_free(page.tasks[i]);
    free(page.tasks);
    listing_free(listing);
}

void store_list(struct store *store, struct link *link, const struct filter *filter, page_fn *answered,
                void *arg)
{
    struct listing *listing = listing_new(store, on_listed, arg);
    char *members = filter_write(filter, store_event(store, EVENT_START).catalog);
    struct statement *statement =
        query_add(&listing->query, "SELECT * FROM taskwell.list(taskwell.filter_of($1), $2, $3)");

    listing->page_answered = answered;
    statement_text(statement, members);
    statement_integer(statement, filter->limit);
    statement_bigint(statement, PAGE_BYTES);
    if (filter->counts) {
        statement = query_add(&listing->query, "SELECT taskwell.count_matches(taskwell.filter_of($1), $2)");
        statement_text(statement, members);
        statement_integer(statement, FILTER_MAX_COUNT + 1);
    }
    free(members);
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

            tally->tenant = row_text(&row);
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
