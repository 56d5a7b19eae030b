#include "store/link.h"

#include <assert.h>
#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "store/dial.h"
#include "store/row.h"

#define REDIAL_PAUSE (100 * MILLISECOND)
#define LONGEST_PATIENCE HOUR
#define COMMIT_ALLOWANCE SECOND /* statement_timeout covers neither the commit nor a frozen server */

#define OUR_REFUSALS "TW" /* the class of SQLSTATE by which sql/store refuses to go on */

enum { BINARY = 1 };

/* What a result that is still to come belongs to. */
struct awaited {
    struct statement *statement;
    bool preparing;
};

struct link {
    struct link_setup setup;
    LIST_ENTRY(link) in_group;
    TAILQ_HEAD(, query) waiting;
    struct event *alarm, *readable, *writable;
    usec alarm_at; /* FOREVER while it is not set */

    int dial; /* -1 unless connecting */
    usec redial_at;
    char trouble[256]; /* why there is no connection */

    PGconn *connection;
    unsigned demotions; /* when it connected */
    struct statement isolation, configure, guard, no_timeout;
    bool after_break; /* a transaction may still be at work on an earlier connection */
    bool configured;  /* for the session, which also shows that no pooler is in between */
    const char **prepared;
    size_t prepared_count;

    struct query *flying;
    struct awaited awaited[2 * (QUERY_MAX_STATEMENTS + 3)];
    size_t awaited_count, answered_count;

    void (*notified)(void *arg, const char *payload);
    void *notified_arg;
};

static void advance(struct link *link);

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

static void set_fate(struct query *query, enum fate fate, const char *cause)
{
    query->fate = fate;
    problem_unavailable(&query->problem, cause);
}

/* The alarm is only ever brought forward, so a busy link does not pay for a timer with each query. */
static void wake_by(struct link *link, usec time)
{
    if (time < link->alarm_at) {
        struct timeval delay = clock_timeval(time - clock_monotonic());
        link->alarm_at = time;
        evtimer_add(link->alarm, &delay);
    }
}

static void note_trouble(struct link *link, const char *message)
{
    snprintf(link->trouble, sizeof link->trouble, "%.*s", (int)strcspn(message, "\n"), message);
}

static void disconnect(struct link *link)
{
    event_del(link->readable);
    event_del(link->writable);
    PQfinish(link->connection);
    link->connection = NULL;
    link->configured = false;
    link->prepared_count = 0;
}

static void land(struct link *link)
{
    struct query *query = link->flying;

    link->flying = NULL;
    query->done(query);
}

static void break_off(struct link *link, const char *cause)
{
    note_trouble(link, cause);
    disconnect(link);
    if (link->notified != NULL)
        link->notified(link->notified_arg, NULL);
    if (link->flying != NULL) {
        link->after_break = true;
        set_fate(link->flying, FATE_IN_DOUBT, link->trouble);
        land(link);
    }
}

static enum fate fate_of_error(const char *state)
{
    if (strcmp(state, "55P03") == 0 || strncmp(state, "40", 2) == 0)
        return FATE_BLOCKED;
    if (strncmp(state, "22", 2) == 0 || strncmp(state, "23", 2) == 0 || strncmp(state, "54", 2) == 0)
        return FATE_REFUSED;
    return FATE_UNAVAILABLE;
}

static void note_error(struct link *link, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    if (link->flying->fate == FATE_IN_DOUBT)
        return;
    if (state == NULL || message == NULL) { /* libpq's own: the connection is about to break */
        set_fate(link->flying, FATE_IN_DOUBT, "the connection failed");
        return;
    }
    /* A data error's message may quote the data. */
    enum fate fate = fate_of_error(state);
    char *cause = string_format("%s (SQLSTATE %s)", fate == FATE_REFUSED ? "bad data" : message, state);
    set_fate(link->flying, fate, cause);
    link->flying->met_full_disk = strcmp(state, "53100") == 0;
    if (fate != FATE_BLOCKED && string_after(state, OUR_REFUSALS) == NULL)
        log_warn("SQL_FAILED", "connection", link->setup.name, "sqlstate", state, "error", cause);
    free(cause);

    /* A read-only server, one in recovery, or prepared statements that a migration or a restore has outdated.
     */
    link->setup.group->demotions += strstr("25006 55000 0A000 XX000", state) != NULL;
}

static void take_result(struct link *link, PGresult *result)
{
    ExecStatusType status = PQresultStatus(result);

    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
        struct awaited awaited = link->awaited[link->answered_count++];
        if (!awaited.preparing) {
            PQclear(awaited.statement->result);
            awaited.statement->result = result;
            return;
        }
        link->prepared = memory_resize(link->prepared, link->prepared_count + 1, sizeof *link->prepared);
        link->prepared[link->prepared_count++] = awaited.statement->sql;
    } else if (status != PGRES_PIPELINE_ABORTED) {
        note_error(link, result);
    }
    PQclear(result);
}

/* Only a Sync with no error before it is a commit. */
static void end_transaction(struct link *link)
{
    if (link->flying->fate == FATE_COMMITTED && !link->configured) {
        link->configured =
            !link->setup.group->is_pooling && row_bool(&(struct row){ .result = link->configure.result });
        link->after_break = false;
    }
    land(link);
}

/* libpq 15 can leave the end of a TLS record inside OpenSSL, and the socket then never wakes for it. */
static bool consume_input(PGconn *connection)
{
    const SSL *tls = PQsslStruct(connection, "OpenSSL");
    bool alive = PQconsumeInput(connection);

    while (alive && tls != NULL && SSL_pending(tls) > 0)
        alive = PQconsumeInput(connection);
    return alive;
}

static void take_notifications(struct link *link)
{
    for (PGnotify *notification;
         link->notified != NULL && (notification = PQnotifies(link->connection)) != NULL;) {
        link->notified(link->notified_arg, notification->extra);
        PQfreemem(notification);
    }
}

static void on_readable(evutil_socket_t socket, short what, void *arg)
{
    struct link *link = arg;
    bool alive = consume_input(link->connection);

    (void)socket, (void)what;
    while (alive && link->flying != NULL && !PQisBusy(link->connection)) {
        PGresult *result = PQgetResult(link->connection);
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            take_notifications(link);
            end_transaction(link);
            advance(link);
            return;
        }
        if (result != NULL)
            take_result(link, result);
        alive = PQstatus(link->connection) == CONNECTION_OK;
    }
    if (alive)
        take_notifications(link);

    /* All else that a server says unasked is that it is closing. Better to know before a commit is sent. */
    if (!alive || (link->flying == NULL && link->notified == NULL)) {
        break_off(link, "the connection was closed");
        advance(link);
    }
}

static void flush(struct link *link)
{
    int unsent = PQflush(link->connection);

    if (unsent > 0)
        event_add(link->writable, NULL);
    else if (unsent < 0)
        event_active(link->readable, EV_READ, 0);
}

static void on_writable(evutil_socket_t socket, short what, void *arg)
{
    struct link *link = arg;

    (void)socket, (void)what;
    flush(link);
    event_active(link->readable, EV_READ, 0); /* libpq reads while it waits to write */
}

static void send_statement(struct link *link, struct statement *statement)
{
    const char *values[STATEMENT_MAX_PARAMETERS];
    int sizes[STATEMENT_MAX_PARAMETERS], formats[STATEMENT_MAX_PARAMETERS];

    for (int i = 0; i < statement->count; i++) {
        values[i] = statement->values[i].bytes;
        sizes[i] = (int)statement->values[i].size;
        formats[i] = BINARY;
    }
    if (link->configured) {
        char name[24];
        size_t known = 0;
        snprintf(name, sizeof name, "%p", (const void *)statement->sql);
        while (known < link->prepared_count && link->prepared[known] != statement->sql)
            known++;
        if (known == link->prepared_count) {
            PQsendPrepare(link->connection, name, statement->sql, statement->count, statement->types);
            link->awaited[link->awaited_count++] = (struct awaited){ statement, true };
        }
        PQsendQueryPrepared(link->connection, name, statement->count, values, sizes, formats, BINARY);
    } else {
        PQsendQueryParams(link->connection, statement->sql, statement->count, statement->types, values, sizes,
                          formats, BINARY);
    }
    link->awaited[link->awaited_count++] = (struct awaited){ statement, false };
}

static void send_preamble(struct link *link)
{
    send_statement(link, &link->isolation); /* too late once any query has run */
    statement_free(&link->configure);
    link->configure = (struct statement){ .sql = "SELECT taskwell.configure($1, $2, $3, $4)" };
    statement_integer(&link->configure, PQbackendPID(link->connection));
    statement_bigint(&link->configure, (link->setup.timeout + MILLISECOND - 1) / MILLISECOND);
    statement_bigint(&link->configure, link->setup.lock_timeout / MILLISECOND);
    statement_bool(&link->configure, link->after_break);
    send_statement(link, &link->configure);

    if (link->setup.guard != NULL) {
        statement_free(&link->guard);
        link->guard = (struct statement){ 0 };
        link->setup.guard(link->setup.guard_arg, &link->guard);
        send_statement(link, &link->guard);
    }
}

static void launch(struct link *link, struct query *query)
{
    TAILQ_REMOVE(&link->waiting, query, queue);
    link->flying = query;
    link->awaited_count = link->answered_count = 0;
    query->fate = FATE_COMMITTED;
    query->met_full_disk = false;
    query->sent_at = clock_monotonic();
    query->deadline =
        query->sent_at + (query->is_patient ? LONGEST_PATIENCE : link->setup.timeout + COMMIT_ALLOWANCE);
    wake_by(link, query->deadline);

    if (!link->configured)
        send_preamble(link);
    if (query->is_patient)
        send_statement(link, &link->no_timeout);
    for (size_t i = 0; i < query->count; i++)
        send_statement(link, &query->statements[i]);
    PQpipelineSync(link->connection);
    if (PQstatus(link->connection) != CONNECTION_OK)
        event_active(link->readable, EV_READ, 0);
    else
        flush(link);
}

/* If its wait for a synchronous standby is cancelled, a commit is reported as done, with only a warning. */
static void on_notice(void *arg, const PGresult *notice)
{
    struct link *link = arg;

    if (link->flying != NULL &&
        span_is(span_of(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION)), "SyncRepWaitForLSN"))
        set_fate(link->flying, FATE_IN_DOUBT, "its standby did not confirm the commit");
}

static void adopt(struct link *link, PGconn *connection)
{
    link->connection = connection;
    link->demotions = link->setup.group->demotions;
    PQsetnonblocking(connection, true);
    PQenterPipelineMode(connection);
    PQsetNoticeReceiver(connection, on_notice, link);

    event_assign(link->readable, link->setup.loop, PQsocket(connection), EV_READ | EV_PERSIST, on_readable,
                 link);
    event_assign(link->writable, link->setup.loop, PQsocket(connection), EV_WRITE, on_writable, link);
    event_priority_set(link->readable, (int)link->setup.priority);
    event_priority_set(link->writable, (int)link->setup.priority);
    event_add(link->readable, NULL);
}

/* Fails the queries whose deadline is no later than `time`, but none that their callbacks add. */
static void fail_waiting(struct link *link, usec time, const char *cause)
{
    TAILQ_HEAD(, query) failed = TAILQ_HEAD_INITIALIZER(failed);
    struct query *query;

    while ((query = TAILQ_FIRST(&link->waiting)) != NULL && query->deadline <= time) {
        TAILQ_REMOVE(&link->waiting, query, queue);
        TAILQ_INSERT_TAIL(&failed, query, queue);
        set_fate(query, FATE_UNAVAILABLE, cause);
    }
    while ((query = TAILQ_FIRST(&failed)) != NULL) {
        TAILQ_REMOVE(&failed, query, queue);
        query->done(query);
    }
}

static void dial_failed(struct link *link, const char *cause)
{
    note_trouble(link, cause);
    link->redial_at = clock_monotonic() + REDIAL_PAUSE;
    wake_by(link, 0);
}

static void on_dialled(evutil_socket_t socket, short what, void *arg)
{
    struct link *link = arg;
    PGconn *connection = dial_finish(socket);

    (void)what;
    link->dial = -1;
    if (PQstatus(connection) == CONNECTION_OK) {
        adopt(link, connection);
        advance(link);
    } else {
        dial_failed(link, PQerrorMessage(connection));
        PQfinish(connection);
    }
}

static bool is_resting(const struct link *link)
{
    return link->connection == NULL && link->dial < 0 && clock_monotonic() < link->redial_at;
}

static bool is_idle(const struct link *link)
{
    return link->connection != NULL && link->flying == NULL && TAILQ_EMPTY(&link->waiting);
}

static bool is_outdated(const struct link *link)
{
    return link->demotions != link->setup.group->demotions;
}

/* A pooled connection is configured with each transaction, so it can serve any link. */
static void borrow_connection(struct link *link)
{
    struct link *lender;

    LIST_FOREACH (lender, &link->setup.group->links, in_group) {
        if (is_idle(lender) && !is_outdated(lender)) {
            PGconn *connection = lender->connection;

            lender->connection = NULL;
            disconnect(lender);
            adopt(link, connection);
            return;
        }
    }
}

void link_group_shrink(struct link_group *group)
{
    struct link *link;
    size_t kept = 0;

    group->demotions += !group->is_pooling; /* the old sessions have prepared statements, and may listen */
    group->is_pooling = true;
    LIST_FOREACH (link, &group->links, in_group)
        if (is_idle(link) && (is_outdated(link) || kept++ > 0))
            disconnect(link);
}

/* Never calls back. */
static void advance(struct link *link)
{
    struct query *next = TAILQ_FIRST(&link->waiting);

    if (next == NULL)
        return;
    if (link->connection != NULL && link->flying == NULL && is_outdated(link))
        disconnect(link); /* to look for the new primary */
    if (link->connection == NULL && link->dial < 0 && link->setup.group->is_pooling)
        borrow_connection(link);
    if (link->connection != NULL && link->flying == NULL) {
        launch(link, next);
        return;
    }
    wake_by(link, is_resting(link) ? 0 : next->deadline);
    if (link->connection != NULL || link->dial >= 0 || is_resting(link))
        return;

    link->dial =
        dial_start(link->setup.url, link->setup.group->is_pooling ? "taskwell replaced" : link->setup.name);
    if (link->dial < 0) {
        dial_failed(link, "the worker is out of descriptors or threads");
        return;
    }
    event_assign(link->readable, link->setup.loop, link->dial, EV_READ, on_dialled, link);
    event_add(link->readable, NULL);
}

static void on_alarm(evutil_socket_t socket, short what, void *arg)
{
    struct link *link = arg;
    usec now = clock_monotonic();

    (void)socket, (void)what;
    link->alarm_at = FOREVER;
    if (link->flying != NULL && link->flying->deadline <= now)
        break_off(link, "it did not answer in time");
    if (is_resting(link))
        fail_waiting(link, FOREVER, link->trouble);
    else
        fail_waiting(link, now, "it did not answer in time");

    if (link->flying != NULL)
        wake_by(link, link->flying->deadline);
    advance(link);
}

struct link *link_new(struct link_setup setup)
{
    struct link *link = memory_new(1, sizeof *link);

    *link = (struct link){ .setup = setup, .dial = -1, .alarm_at = FOREVER };
    link->isolation.sql = "SET transaction_isolation = 'read committed'";
    link->no_timeout.sql = "SELECT set_config('statement_timeout', '0', true)";
    TAILQ_INIT(&link->waiting);
    LIST_INSERT_HEAD(&setup.group->links, link, in_group);
    link->alarm = memory_require(evtimer_new(setup.loop, on_alarm, link));
    link->readable = memory_require(event_new(setup.loop, -1, 0, on_readable, link));
    link->writable = memory_require(event_new(setup.loop, -1, 0, on_writable, link));
    return link;
}

void link_send(struct link *link, struct query *query)
{
    query->deadline = clock_monotonic() + link->setup.timeout;
    TAILQ_INSERT_TAIL(&link->waiting, query, queue);
    advance(link);
}

void link_on_notify(struct link *link, void (*notified)(void *arg, const char *payload), void *arg)
{
    link->notified = notified;
    link->notified_arg = arg;
}

void link_free(struct link *link)
{
    link->notified = NULL;
    break_off(link, "the worker is ending");
    fail_waiting(link, FOREVER, link->trouble);
    if (link->dial >= 0)
        PQfinish(dial_finish(link->dial));
    LIST_REMOVE(link, in_group);
    statement_free(&link->configure);
    statement_free(&link->guard);
    statement_free(&link->isolation);
    statement_free(&link->no_timeout);
    event_free(link->alarm);
    event_free(link->readable);
    event_free(link->writable);
    free(link->prepared);
    free(link);
}
