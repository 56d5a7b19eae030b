#include "store/link.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/dial.h"
#include "store/row.h"

#define REDIAL_PAUSE (100 * MILLISECOND)
#define LONGEST_PATIENCE HOUR
#define COMMIT_ALLOWANCE SECOND /* statement_timeout covers neither the commit nor a frozen server */

enum { BINARY = 1 };

TAILQ_HEAD(queries, query);

struct link {
    struct link_setup setup;
    LIST_ENTRY(link) in_group;
    struct queries waiting, flying;
    size_t flying_count;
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

    void (*notified)(void *arg, const char *payload);
    void *notified_arg;
};

static void advance(struct link *link);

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

static void fail_all(struct queries *queries, enum fate fate, const char *cause)
{
    struct query *query;

    TAILQ_FOREACH (query, queries, queue)
        query_set_fate(query, fate, cause);
    while ((query = TAILQ_FIRST(queries)) != NULL) {
        TAILQ_REMOVE(queries, query, queue);
        query->done(query);
    }
}

static void break_off(struct link *link, const char *cause)
{
    struct queries lost = TAILQ_HEAD_INITIALIZER(lost);

    note_trouble(link, cause);
    disconnect(link);
    link->after_break |= link->flying_count > 0;
    link->flying_count = 0;
    TAILQ_CONCAT(&lost, &link->flying, queue);
    if (link->notified != NULL)
        link->notified(link->notified_arg, NULL);
    fail_all(&lost, FATE_IN_DOUBT, cause);
}

static void take_result(struct link *link, PGresult *result)
{
    struct query *query = TAILQ_FIRST(&link->flying);
    ExecStatusType status = PQresultStatus(result);

    if (status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK) {
        struct awaited awaited = query->awaited[query->answered_count++];
        if (!awaited.preparing) {
            PQclear(awaited.statement->result);
            awaited.statement->result = result;
            return;
        }
        link->prepared = memory_resize(link->prepared, link->prepared_count + 1, sizeof *link->prepared);
        link->prepared[link->prepared_count++] = awaited.statement->sql;
    } else if (status != PGRES_PIPELINE_ABORTED) {
        link->setup.group->demotions += query_note_error(query, result, link->setup.name);
    }
    PQclear(result);
}

/* Only a Sync with no error before it is a commit. */
static void end_transaction(struct link *link)
{
    struct query *query = TAILQ_FIRST(&link->flying);

    if (query->fate == FATE_COMMITTED && !link->configured) {
        link->configured =
            !link->setup.group->is_pooling && row_bool(&(struct row){ .result = link->configure.result });
        link->after_break = false;
    }
    TAILQ_REMOVE(&link->flying, query, queue);
    link->flying_count--;
    query->done(query);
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
    while (alive && link->flying_count > 0 && !PQisBusy(link->connection)) {
        PGresult *result = PQgetResult(link->connection);
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            take_notifications(link);
            end_transaction(link);
            advance(link);
            if (link->flying_count == 0)
                return;
        } else if (result != NULL) {
            take_result(link, result);
        }
        alive = PQstatus(link->connection) == CONNECTION_OK;
    }
    if (alive)
        take_notifications(link);

    /* All else that a server says unasked is that it is closing. Better to know before a commit is sent. */
    if (!alive || (link->flying_count == 0 && link->notified == NULL)) {
        break_off(link, "the connection was closed");
        advance(link);
    }
}

static void flush(struct link *link)
{
    int unsent = PQflush(link->connection);

    if (unsent < 0 || PQstatus(link->connection) != CONNECTION_OK) {
        /* libpq may have closed the socket, and its number must be free for others to watch. */
        event_del(link->readable);
        event_del(link->writable);
        event_active(link->readable, EV_READ, 0);
    } else if (unsent > 0) {
        event_add(link->writable, NULL);
    }
}

static void on_writable(evutil_socket_t socket, short what, void *arg)
{
    struct link *link = arg;

    (void)socket, (void)what;
    flush(link);
    event_active(link->readable, EV_READ, 0); /* libpq reads while it waits to write */
}

static bool is_prepared(const struct link *link, const struct statement *statement)
{
    size_t known = 0;

    while (known < link->prepared_count && link->prepared[known] != statement->sql)
        known++;
    return known < link->prepared_count;
}

static void send_statement(struct link *link, struct query *query, struct statement *statement)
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

        snprintf(name, sizeof name, "%p", (const void *)statement->sql);
        if (!is_prepared(link, statement)) {
            PQsendPrepare(link->connection, name, statement->sql, statement->count, statement->types);
            query->awaited[query->awaited_count++] = (struct awaited){ statement, true };
        }
        PQsendQueryPrepared(link->connection, name, statement->count, values, sizes, formats, BINARY);
    } else {
        PQsendQueryParams(link->connection, statement->sql, statement->count, statement->types, values, sizes,
                          formats, BINARY);
    }
    query->awaited[query->awaited_count++] = (struct awaited){ statement, false };
}

static void send_preamble(struct link *link, struct query *query)
{
    send_statement(link, query, &link->isolation); /* too late once any query has run */
    statement_free(&link->configure);
    link->configure = (struct statement){ .sql = "SELECT taskwell.configure($1, $2, $3, $4)" };
    statement_integer(&link->configure, PQbackendPID(link->connection));
    statement_bigint(&link->configure, (link->setup.timeout + MILLISECOND - 1) / MILLISECOND);
    statement_bigint(&link->configure, link->setup.lock_timeout / MILLISECOND);
    statement_bool(&link->configure, link->after_break);
    send_statement(link, query, &link->configure);

    if (link->setup.guard != NULL) {
        statement_free(&link->guard);
        link->guard = (struct statement){ 0 };
        link->setup.guard(link->setup.guard_arg, &link->guard);
        send_statement(link, query, &link->guard);
    }
}

static void launch(struct link *link, struct query *query)
{
    TAILQ_REMOVE(&link->waiting, query, queue);
    TAILQ_INSERT_TAIL(&link->flying, query, queue);
    link->flying_count++;
    query->awaited_count = query->answered_count = 0;
    query->fate = FATE_COMMITTED;
    query->met_full_disk = false;
    query->sent_at = clock_monotonic();
    query->deadline =
        query->sent_at + (query->is_patient ? LONGEST_PATIENCE : link->setup.timeout + COMMIT_ALLOWANCE);
    if (link->flying_count > 1) /* it has yet to wait its turn */
        query->deadline += link->setup.timeout;
    wake_by(link, query->deadline);

    if (!link->configured)
        send_preamble(link, query);
    if (query->is_patient)
        send_statement(link, query, &link->no_timeout);
    for (size_t i = 0; i < query->count; i++)
        send_statement(link, query, &query->statements[i]);
    PQpipelineSync(link->connection);
    flush(link);
}

/* If its wait for a synchronous standby is cancelled, a commit is reported as done, with only a warning. */
static void on_notice(void *arg, const PGresult *notice)
{
    struct link *link = arg;

    if (link->flying_count > 0 &&
        span_is(span_of(PQresultErrorField(notice, PG_DIAG_SOURCE_FUNCTION)), "SyncRepWaitForLSN"))
        query_set_fate(TAILQ_FIRST(&link->flying), FATE_IN_DOUBT, "its standby did not confirm the commit");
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
    struct queries failed = TAILQ_HEAD_INITIALIZER(failed);
    struct query *query;

    while ((query = TAILQ_FIRST(&link->waiting)) != NULL && query->deadline <= time) {
        TAILQ_REMOVE(&link->waiting, query, queue);
        TAILQ_INSERT_TAIL(&failed, query, queue);
    }
    fail_all(&failed, FATE_UNAVAILABLE, cause);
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
    return link->connection != NULL && link->flying_count == 0 && TAILQ_EMPTY(&link->waiting);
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

static bool may_pipeline(const struct link *link)
{
    return link->setup.pipelines && link->configured && !is_outdated(link) && link->flying_count < LINK_DEPTH;
}

bool link_has_room(const struct link *link)
{
    return may_pipeline(link) && TAILQ_EMPTY(&link->waiting);
}

/* A statement that is yet to be prepared waits, since a transaction ahead of it may be doing just that. */
static bool may_launch(const struct link *link, const struct query *query)
{
    size_t ready = 0;

    if (link->flying_count == 0)
        return link->connection != NULL;
    while (ready < query->count && is_prepared(link, &query->statements[ready]))
        ready++;
    return ready == query->count && may_pipeline(link);
}

/* Never calls back. */
static void advance(struct link *link)
{
    struct query *next = TAILQ_FIRST(&link->waiting);

    if (next == NULL)
        return;
    if (link->connection != NULL && link->flying_count == 0 && is_outdated(link))
        disconnect(link); /* to look for the new primary */
    if (link->connection == NULL && link->dial < 0 && link->setup.group->is_pooling)
        borrow_connection(link);
    for (; next != NULL && may_launch(link, next); next = TAILQ_FIRST(&link->waiting))
        launch(link, next);
    if (next == NULL)
        return;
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
    if (link->flying_count > 0 && TAILQ_FIRST(&link->flying)->deadline <= now)
        break_off(link, "it did not answer in time");
    if (is_resting(link))
        fail_waiting(link, FOREVER, link->trouble);
    else
        fail_waiting(link, now, "it did not answer in time");

    if (link->flying_count > 0)
        wake_by(link, TAILQ_FIRST(&link->flying)->deadline);
    advance(link);
}

struct link *link_new(struct link_setup setup)
{
    struct link *link = memory_new(1, sizeof *link);

    *link = (struct link){ .setup = setup, .dial = -1, .alarm_at = FOREVER };
    link->isolation.sql = "SET transaction_isolation = 'read committed'";
    link->no_timeout.sql = "SELECT set_config('statement_timeout', '0', true)";
    TAILQ_INIT(&link->waiting);
    TAILQ_INIT(&link->flying);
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
