#include "store/survey.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/private.h"
#include "store/row.h"

struct survey {
    struct query query;
    struct survey_callbacks callbacks;
};

static void on_surveyed(struct query *query)
{
    struct survey *survey = query->arg;

    if (query->fate == FATE_COMMITTED) {
        ROW_EACH (row, query->statements[0].result) {
            struct task *task = row_task(&row);
            survey->callbacks.changed(survey->callbacks.arg, task);
            task_free(task);
        }
    }
    survey->callbacks.done(survey->callbacks.arg);
    query_clear(query);
    free(survey);
}

struct survey *survey_new(struct survey_callbacks callbacks)
{
    struct survey *survey = memory_new(1, sizeof *survey);

    survey->callbacks = callbacks;
    survey->query.done = on_surveyed;
    survey->query.arg = survey;
    query_add(&survey->query, "SELECT task FROM taskwell.changes($1)");
    return survey;
}

void survey_add(struct survey *survey, const char *tenant, const char *id, int32_t fence,
                bool cancel_requested)
{
    struct statement *statement = survey->query.statements;

    statement_begin_row(statement);
    statement_text(statement, id);
    statement_text(statement, tenant);
    statement_integer(statement, fence);
    statement_bool(statement, cancel_requested);
}

bool store_survey(struct store *store, struct survey *survey)
{
    if (survey->query.statements->rows == 0) {
        free(survey);
        return false;
    }
    link_send(store->read_link, &survey->query);
    return true;
}
