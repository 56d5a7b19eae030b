/* A store of format 1 is migrated whole. test/fixtures/format1/make says how each of its tasks came about. */
#include "test/support/backlog.h"
#include "test/support/dump.h"
#include "test/support/orders.h"

#define FIXTURE "test/fixtures/format1/"
#define USUAL_STUB "127.0.0.1:18089"

static char *replaced(const char *whole, const char *part, const char *substitute)
{
    struct buffer out = { 0 };

    for (const char *found; (found = strstr(whole, part)) != NULL; whole = found + strlen(part))
        buffer_printf(&out, "%.*s%s", (int)(found - whole), whole, substitute);
    buffer_add_string(&out, whole);
    return keep(buffer_take(&out));
}

static char *aimed_at(const struct stub *stub, const char *path)
{
    return replaced(file_read(path), USUAL_STUB, text("127.0.0.1:%d", stub->port));
}

static void load_store(const char *url)
{
    assert_exit(run_program(ARGS(postgres_program("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1",
                                 "--single-transaction", "--command=DROP SCHEMA IF EXISTS taskwell CASCADE",
                                 text("--file=%s", FIXTURE "store.sql"), url),
                            NULL),
                0);
}

static struct database *old_store(void)
{
    struct database *database = database_new_empty();

    load_store(text("postgresql://postgres@127.0.0.1:%d/%s", database->port, database->name));
    return database;
}

static struct stub *old_supplier(void)
{
    struct stub *stub = stub_start_keeping_duplicates();

    stub_kill(stub);
    scratch_file(strrchr(stub->ledger_file, '/') + 1, file_read(FIXTURE "ledger.tsv"));
    stub_restart(stub);
    return stub;
}

/* The commands no longer sleep. */
static struct daemon *start_on_old_store(struct database *database, const struct stub *stub, bool paused)
{
    const char *settings = replaced(aimed_at(stub, FIXTURE "settings.ini"), "xargs sleep", "echo ran");

    settings = paused ? replaced(settings, "paused = no", "paused = yes")
                      : replaced(settings, "paused = yes", "paused = no");
    setenv("SHOP_TOKEN", "token-of-the-shop", true);
    setenv("OTHER_TOKEN", "token-of-the-other", true);
    struct daemon *daemon = daemon_start_on(database, "workers = 1\nlease = 1s\n%s", settings);

    daemon->token = getenv("SHOP_TOKEN");
    return daemon;
}

/* Whatever the old program showed at that pointer and below it, the new one shows too. It may show more. */
static void assert_kept(const struct json *old, const struct reply *task, const char *pointer)
{
    const struct json *new = json_pointer(task->json, pointer);
    int index = 0;

    if (old->type != JSON_OBJECT && old->type != JSON_ARRAY)
        cr_assert(new != NULL &&same(keep(span_copy(new->raw)), keep(span_copy(old->raw))), "%s was %.*s: %s",
                  pointer, (int)old->raw.size, old->raw.at, task->body);
    JSON_EACH (child, old)
        assert_kept(child, task,
                    old->type == JSON_ARRAY
                        ? text("%s/%d", pointer, index++)
                        : text("%s/%.*s", pointer, (int)child->name.size - 2, child->name.at + 1));
}

/* What no run, takeover or attempt changes. */
static void assert_history_kept(const struct json *old, const struct reply *task)
{
    const char *const lasting[] = {
        "/kind",       "/text",         "/to",       "/order_id",         "/command",
        "/payload",    "/labels",       "/notify",   "/priority",         "/request_id",
        "/created_at", "/delivery/key", "/attempts", "/delivery/attempts"
    };

    for (size_t i = 0; i < COUNT_OF(lasting); i++)
        if (json_pointer(old, lasting[i]) != NULL)
            assert_kept(json_pointer(old, lasting[i]), task, lasting[i]);
}

/* With the suppliers paused, a task moves only if it was running, was Queued although in doubt, or is due and
 * needs no supplier. */
static bool stands_still(const struct json *old)
{
    return !contains(keep(json_text(json_member(old, "id"))), "abandoned-") &&
           !json_is_text(json_member(old, "state"), "Running") &&
           (json_member(old, "next_run_at") == NULL ||
            (json_member(old, "to") != NULL && !json_is_text(json_member(old, "to"), "nobody")));
}

static void compare_tasks(const struct daemon *daemon, bool paused)
{
    const struct json *tasks = json_member(reply_of(file_read(FIXTURE "tasks.json"))->json, "tasks");

    cr_assert_not_null(json_first(tasks));
    JSON_EACH (old, tasks) {
        const struct reply *task = get(daemon, "/tasks/%s", (char *)keep(json_text(json_member(old, "id"))));

        assert_status(task, 200);
        if (json_member(old, "finished_at") != NULL || (paused && stands_still(old)))
            assert_kept(old, task, "");
        else
            assert_history_kept(old, task);
    }
}

STORY(format1, every_task_key_attempt_grant_and_view_is_kept)
{
    struct database *database = old_store(), *shop = database_session(database);
    const char *role = text("shop_%s", database->name);

    sql(database,
        "CREATE ROLE %s; GRANT USAGE ON SCHEMA taskwell TO %s; GRANT SELECT ON taskwell.tasks TO %s;"
        "GRANT EXECUTE ON FUNCTION taskwell.submit(json, text) TO %s;"
        "CREATE VIEW own_view AS SELECT * FROM taskwell.tasks; CREATE TABLE before AS TABLE own_view",
        role, role, role, role);
    migrate_with(database, "--nothing-lost");

    /* The retry of an abandoned order was always in doubt, but showed as Queued until it first ran. */
    sql(database, "UPDATE before SET state = 'Unknown' WHERE id LIKE 'abandoned-%%~retry'");
    assert_sql(database, "", "SELECT * FROM before WHERE state <> 'Running' EXCEPT TABLE own_view");
    assert_sql(database, "",
               "SELECT tenant, id, draft FROM before EXCEPT SELECT tenant, id, draft FROM own_view");
    cr_assert_eq(rows_where(database, "true"), sql_number(database, "SELECT count(*) FROM before"));

    struct daemon *daemon = start_on_old_store(database, old_supplier(), true);

    compare_tasks(daemon, true);
    assert_at(get(daemon, "/tasks?label=shop:berlin&kind=deliver"), "/tasks/0/id", "confirmed");
    assert_at(get(daemon, "/tasks?order_id=rejected&state=Queued"), "/tasks/0/retry_of", "rejected");
    assert_at(get(daemon, "/tasks/rejected"), "/retried_as", "rejected~retry");
    assert_status(post(daemon, "/tasks/rejected/retry", NULL), 200);
    assert_status(submit(daemon, "{'id': 'waiting', 'text': 'x', 'kind': 'wait'}"), 200);

    sql(shop, "SET ROLE %s; SELECT taskwell.submit('{\"id\": \"new\", \"text\": \"x\"}', 'shop')", role);
    eventually(same(row_state(shop, "new"), "Succeeded"));
    cr_assert_eq(logged(daemon, "STORE_REWOUND"), 0);
}

/* The tasks that were open, and the notice that one of them makes. */
static const char endings[] = "abandoned-blind~retry|Unknown|\n"
                              "abandoned-lost~retry|Unknown|\n"
                              "abandoned-taken~retry|Succeeded|\n"
                              "acknowledged|Succeeded|\n"
                              "asking|Succeeded|\n"
                              "asking-cancelled|Succeeded|\n"
                              "bad-field|Failed|invalid_task\n"
                              "bad-kind|Failed|invalid_task\n"
                              "bad-labels|Failed|invalid_task\n"
                              "bad-no-supplier|Failed|invalid_task\n"
                              "bad-priority|Failed|invalid_task\n"
                              "bad-supplier|Failed|invalid_task\n"
                              "by-sql|Succeeded|\n"
                              "cancelled~retry|Succeeded|\n"
                              "doubt-lost|Unknown|\n"
                              "doubt-taken|Unknown|\n"
                              "echo-later|Succeeded|\n"
                              "far-off|Queued|\n"
                              "first-send|Succeeded|\n"
                              "hook-retry-wait|Succeeded|\n"
                              "hook-send|Succeeded|\n"
                              "notifier~notify|Succeeded|\n"
                              "orphan~retry|Succeeded|\n"
                              "rejected~retry|Succeeded|\n"
                              "resend-allowed|Succeeded|\n"
                              "retry-wait|Succeeded|\n"
                              "run-cut-off|Unknown|\n"
                              "run-later|Succeeded|\n"
                              "running-again|Succeeded|\n"
                              "running-once|Unknown|\n"
                              "scheduled|Succeeded|\n"
                              "scheduled~notify|Succeeded|\n"
                              "send-after-absence|Succeeded|\n"
                              "send-after-refusal|Succeeded|\n"
                              "send-lost|Unknown|\n"
                              "undelivered~retry|Succeeded|\n"
                              "waiting|Running|";

STORY(format1, the_open_tasks_end_rightly_and_no_order_is_made_twice)
{
    struct database *database = old_store();
    struct stub *stub = old_supplier();

    sql(database, "CREATE TABLE finished AS SELECT id FROM taskwell.tasks WHERE finished_at IS NOT NULL");
    migrate_with(database, "--nothing-lost");
    struct daemon *daemon = start_on_old_store(database, stub, false);

    await_state(daemon, "scheduled~notify", "Succeeded");
    eventually(holder_of(daemon, "waiting") != 0);
    eventually(rows_where(database, "id NOT IN ('waiting', 'far-off', 'send-lost')"
                                    " AND (state = 'Running' OR next_run_at IS NOT NULL)") == 0);
    eventually(contains(attempts_of(get(daemon, "/tasks/send-lost")), "send:interrupted query:absent"));
    assert_sql(database, endings,
               "SELECT id, CASE id WHEN 'send-lost' THEN replace(state, 'Running', 'Unknown') ELSE state END,"
               " error_code FROM taskwell.tasks WHERE id NOT IN (TABLE finished) ORDER BY id");
    compare_tasks(daemon, false);

    assert_attempts(await_confirmed(daemon, stub, "first-send"), "send:interrupted query");
    await_confirmed(daemon, stub, "orphan~retry");
    assert_status(resolve(daemon, "doubt-taken", "{'action': 'query'}"), 200);
    await_confirmed(daemon, stub, "doubt-taken");
    assert_problem(resolve(daemon, "doubt-lost", "{'action': 'resend'}"), 409, "unsafe");
    cr_assert(stub_orders(stub, "abandoned-lost") == 0 && stub_orders(stub, "send-lost") == 0);
    assert_ledger_agrees(database, stub);
}

STORY(format1, a_dump_that_is_declared_rewound_sends_no_order)
{
    struct database *database = old_store();
    struct stub *stub = old_supplier();

    migrate_with(database, "--rewound");
    struct daemon *daemon = start_on_old_store(database, stub, false);

    await_confirmed(daemon, stub, "first-send");
    await_state(daemon, "run-later", "Unknown");
    eventually(rows_where(database, "id <> 'waiting' AND (state = 'Running' OR next_run_at <= now())") == 0);
    assert_sql(database, "Unknown|restored",
               "SELECT DISTINCT state, reason FROM taskwell.tasks"
               " WHERE id IN ('scheduled', 'retry-wait', 'resend-allowed', 'rejected~retry', 'send-lost')");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 0);
}

/* Only the ports differ from the README's. */
static void run_first_example(const struct daemon *daemon, const struct stub *stub)
{
    char *example = strstr(aimed_at(stub, "README.md"), "```sh\ncurl ");

    cr_assert_not_null(example);
    example += strlen("```sh\n");
    *strstr(example, "```") = '\0';
    example = replaced(example, "http://127.0.0.1:8080", daemon->url);
    cr_assert_eq(occurrences(example, "http://"),
                 occurrences(example, daemon->url) + occurrences(example, stub->url));
    setenv("no_proxy", "*", true);
    struct outcome outcome = run_program(ARGS("sh", "-ec", example), NULL);

    assert_exit(outcome, 0);
    assert_contains(outcome.out, "\"state\":\"Succeeded\",\"result\":\"S-1\"");
    assert_attempts(await_confirmed(daemon, stub, "order-1"), "send:disconnected query");
    cr_assert_eq(stub_orders(stub, NULL), 1);
}

STORY(format1, the_readmes_first_example_runs_on_a_new_private_store_and_on_an_old_one)
{
    struct stub *stub = stub_start(), *next_stub = stub_start();
    struct daemon *daemon = daemon_start_on(NULL, "%s", aimed_at(stub, "scripts/example.ini"));
    struct pids workers = daemon_workers(daemon);

    run_first_example(daemon, stub);

    /* Only a daemon runs the private server, so the old store goes in while its workers cannot see. */
    for (size_t i = 0; i < workers.count; i++)
        process_freeze(workers.items[i]);
    load_store(text("host=%s/postgres user=taskwell dbname=postgres", daemon->state_dir));
    daemon_kill(daemon);
    unlink(text("%s/taskwell.marks", daemon->state_dir));

    daemon_configure(daemon, "%s", aimed_at(next_stub, "scripts/example.ini"));
    daemon_launch(daemon);
    run_first_example(daemon, next_stub);
    assert_at(get(daemon, "/tasks/scheduled?tenant=shop"), "/state", "Queued");
    cr_assert_eq(logged(daemon, "STORE_REWOUND"), 0);
}
