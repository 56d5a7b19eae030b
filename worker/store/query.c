#include "store/query.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

#define OUR_REFUSALS "TW" /* the class of SQLSTATE by which sql/store refuses to go on */

struct statement *query_add(struct query *query, const char *sql)
{
    assert(query->count < QUERY_MAX_STATEMENTS);
    query->statements[query->count] = (struct statement){ .sql = sql };
    return &query->statements[query->count++];
}

void query_clear(struct query *query)
{
    while (query->count > 0)
        statement_free(&query->statements[--query->count]);
}

void problem_unanswered(struct problem *problem, const struct problem *cause, const char *hint)
{
    problem_set(problem, 503, "commit_unknown", "the commit was sent but not answered; %s", cause->detail);
    problem_hint(problem, hint);
}

void problem_unavailable(struct problem *problem, const char *cause)
{
    problem_set(problem, 503, "store_unavailable", "the store is unavailable: %s", cause);
}

void query_set_fate(struct query *query, enum fate fate, const char *cause)
{
    query->fate = fate;
    problem_unavailable(&query->problem, cause);
}

static enum fate fate_of_error(const char *state)
{
    if (strcmp(state, "55P03") == 0 || strncmp(state, "40", 2) == 0)
        return FATE_BLOCKED;
    if (strncmp(state, "22", 2) == 0 || strncmp(state, "23", 2) == 0 || strncmp(state, "54", 2) == 0)
        return FATE_REFUSED;
    return FATE_UNAVAILABLE;
}

bool query_note_error(struct query *query, const PGresult *result, const char *connection)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    if (query->fate == FATE_IN_DOUBT)
        return false;
    if (state == NULL || message == NULL) { /* libpq's own: the connection is about to break */
        query_set_fate(query, FATE_IN_DOUBT, "the connection failed");
        return false;
    }
    /* A data error's message may quote the data. */
    enum fate fate = fate_of_error(state);
    char *cause = string_format("%s (SQLSTATE %s)", fate == FATE_REFUSED ? "bad data" : message, state);
    query_set_fate(query, fate, cause);
    query->met_full_disk = strcmp(state, "53100") == 0;
    if (fate != FATE_BLOCKED && string_after(state, OUR_REFUSALS) == NULL)
        log_warn("SQL_FAILED", "connection", connection, "sqlstate", state, "error", cause);
    free(cause);

    /* A read-only server, one in recovery, or prepared statements that a migration or a restore has outdated.
     */
    return strstr("25006 55000 0A000 XX000", state) != NULL;
}
