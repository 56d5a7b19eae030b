#include "store/changes.h"

#include <stdlib.h>

#include "base/memory.h"
#include "store/link.h"
#include "store/read.h"
#include "store/row.h"

struct changes {
    struct query query;
    struct changes_callbacks callbacks;
};

static void on_answered(struct query *query)
{
    struct changes *changes = query->arg;

    if (query->fate == FATE_COMMITTED) {
        ROW_EACH (row, query->statements[0].result) {
            struct task *task = row_task(&row);
            changes->callbacks.changed(changes->callbacks.arg, task);
            task_free(task);
        }
    }
    changes->callbacks.done(changes->callbacks.arg);
    query_clear(query);
    free(changes);
}

struct changes *changes_new(struct changes_callbacks callbacks)
{
    struct changes *changes = memory_new(1, sizeof *changes);

    changes->callbacks = callbacks;
    changes->query.done = on_answered;
    changes->query.arg = changes;
    statement_begin_array(query_add(&changes->query, "SELECT * FROM taskwell.changes($1)"), ELEMENT_ROW);
    return changes;
}

void changes_add(struct changes *changes, const char *tenant, const char *id, int32_t fence,
                 bool cancel_requested)
{
    struct statement *statement = changes->query.statements;

    statement_begin_row(statement);
    statement_text(statement, id);
    statement_text(statement, tenant);
    statement_integer(statement, fence);
    statement_bool(statement, cancel_requested);
}

bool changes_ask(struct changes *changes, struct reader *reader)
{
    if (changes->query.statements->elements == 0) {
        query_clear(&changes->query);
        free(changes);
        return false;
    }
    link_send(reader_link(reader), &changes->query);
    return true;
}
