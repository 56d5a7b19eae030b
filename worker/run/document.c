#include "run/document.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/intake.h"
#include "store/row.h"
#include "store/store.h"

struct document {
    struct query query;
    struct store *store;
    document_fn *answered;
    void *arg;
};

static void on_answered(struct query *query)
{
    struct document *document = query->arg;

    if (query->fate == FATE_COMMITTED)
        document->answered(document->arg, NULL,
                           row_text(&(struct row){ .result = query->statements[0].result }));
    else
        document->answered(document->arg, &query->problem, NULL);
    store_count_load(document->store, -1);
    query_clear(query);
    free(document);
}

void run_document(const struct intake *intake, const char *sql, const char *tenant, const char *name,
                  document_fn *answered, void *arg)
{
    struct problem problem;

    if (!intake_has_room(intake, &problem)) {
        answered(arg, &problem, NULL);
        return;
    }

    struct document *document = memory_new(1, sizeof *document);
    *document = (struct document){ { .done = on_answered, .arg = document }, intake->store, answered, arg };

    struct statement *statement = query_add(&document->query, sql);
    statement_text(statement, tenant);
    if (name != NULL)
        statement_text(statement, name);
    store_count_load(intake->store, 1);
    link_send(intake->query_link, &document->query);
}
