/* Suppliers that tell of their orders by themselves. */
#include <time.h>

#include "action/signature.h"
#include "test/support/orders.h"

#define SECRET "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define CALLS_BACK "callback_secret = env:CALLBACK_SECRET\n"
#define TENANTS                                                                                              \
    "[tenant.shop]\ntoken = env:SHOP_TOKEN\nsuppliers = *\n[tenant.other]\ntoken = "                         \
    "env:OTHER_TOKEN\nsuppliers = *\n"

static void set_secrets(void)
{
    setenv("CALLBACK_SECRET", SECRET, true);
    setenv("SHOP_TOKEN", "token-of-the-shop", true);
    setenv("OTHER_TOKEN", "token-of-the-other", true);
}

/* A supplier that acknowledges every order, and has no query. */
static const char *acknowledging(const char *name)
{
    struct mock *mock = mock_start();

    set_secrets();
    mock_reply(mock, 202, "{}");
    return text("[supplier.%s]\nurl = %s/\n" UNHURRIED, name, mock->url);
}

static int begin_signed(const struct daemon *daemon, const char *supplier, const char *secret,
                        const char *body)
{
    struct buffer signature = { 0 };
    struct daemon tokenless = *daemon;
    int64_t now = time(NULL);

    tokenless.token = NULL;
    body = quoted(body);
    signature_add(&signature, secret, "m1", now, span_of(body));
    return http_begin(&tokenless, .path = text("/callbacks/%s", supplier), .body = body,
                      .headers = text("Webhook-Id: m1\nwebhook-timestamp: %ld\nwebhook-signature:%s", now,
                                      (char *)keep(buffer_take(&signature))));
}

static void call_back(const struct daemon *daemon, const char *supplier, const char *body)
{
    assert_status(http_finish(begin_signed(daemon, supplier, SECRET, body)), 200);
}

static const char *by_key(const struct daemon *daemon, const char *id, const char *status)
{
    return text("{'idempotency_key': '%s', 'supplier_order_id': 'S-1', 'status': '%s'}",
                at(get(daemon, "/tasks/%s", id), "/delivery/key"), status);
}

STORY(callbacks, one_that_overtakes_its_reply_on_another_host_confirms)
{
    struct stub *stub = stub_start_keeping_duplicates();
    const char *settings = text("workers = 1\n[supplier.acme]\n%s" UNHURRIED CALLS_BACK, stub->supplier);

    set_secrets();

    struct daemon *sender = daemon_start("%s", settings);
    stub_fault(stub, "slow", 3);
    place_order(sender, "at-once", "acme");
    queue_orders(sender, "queued", 1, "acme");
    sql(sender->database, "SELECT taskwell.submit('%s')",
        quoted("{'id': 'from-sql', " ORDER_FOR("acme") "}"));
    eventually(stub_held(stub) == 3);

    struct daemon *listener = daemon_start_on(sender->database, "%s", settings);
    const char *ids[] = { "at-once", "queued1", "from-sql" }, *bodies[3];
    for (int i = 0; i < 3; i++) {
        call_back(listener, "acme", by_key(listener, ids[i], "confirmed"));

        struct reply *task = get(listener, "/tasks/%s", ids[i]);
        assert_at(task, "/state", "Succeeded");
        assert_at(task, "/result", "S-1");
        assert_attempts(task, "send:overtaken callback");
        bodies[i] = task->body;
    }

    stub_release(stub);
    eventually(active_slots(sender) == 0);
    daemon_stop(sender);
    for (int i = 0; i < 3; i++) {
        cr_assert_str_eq(get(listener, "/tasks/%s", ids[i])->body, bodies[i]);
        cr_assert_eq(finals_of(sender, ids[i]) + finals_of(listener, ids[i]), 1);
    }
    cr_assert_eq(stub_orders(stub, NULL), 3);
    cr_assert_eq(rows_where(listener->database, "started_at IS NULL"), 0);
}

STORY(callbacks, a_bad_proof_another_supplier_or_an_ambiguous_order_id_changes_nothing)
{
    struct daemon *daemon = daemon_start(TENANTS "%s" CALLS_BACK "%s" CALLS_BACK "%s", acknowledging("acme"),
                                         acknowledging("rival"), acknowledging("deaf"));

    daemon->token = "token-of-the-other";
    place_order(daemon, "twice", "acme");
    await_person(daemon, "twice");
    daemon->token = "token-of-the-shop";
    place_order(daemon, "twice", "acme");
    place_order(daemon, "once", "acme");
    accept_task(daemon,
                "{'id': 'unsent', 'kind': 'deliver', 'to': 'acme', 'order_id': 'unsent', 'delay': '1h'}");
    await_person(daemon, "twice");
    await_person(daemon, "once");

    const char *rows = "SELECT t::text FROM taskwell.task t ORDER BY id, tenant";
    const char *before = sql(daemon->database, "%s", rows), *good = by_key(daemon, "once", "confirmed");

    assert_problem(http_finish(begin_signed(daemon, "acme", "whsec_YSBiIQ==", good)), 401, "unauthorized");
    assert_problem(post(daemon, "/callbacks/acme", good), 401, "unauthorized");
    assert_problem(http_finish(begin_signed(daemon, "deaf", SECRET, good)), 404, "not_found");
    assert_problem(http_finish(begin_signed(daemon, "acme%00", SECRET, good)), 404, "not_found");
    assert_problem(http_finish(begin_signed(daemon, "acme", SECRET, "confirmed")), 400, "invalid_json");
    assert_problem(post(daemon, "/callbacks/acme", text("%*s", (1 << 20) + 1, "")), 413, "too_large");
    call_back(daemon, "rival", good);
    call_back(daemon, "rival", confirmation("once"));
    call_back(daemon, "acme", confirmation("twice"));
    call_back(daemon, "acme", confirmation("unsent"));
    call_back(daemon, "acme", confirmation("stranger"));
    call_back(daemon, "acme", confirmation("nul\\u0000"));
    call_back(daemon, "acme", "{'type': 'ping'}");
    cr_assert_str_eq(sql(daemon->database, "%s", rows), before);
    eventually(logged(daemon, "CALLBACK_IGNORED", "several deliveries") == 1);

    call_back(daemon, "acme", confirmation("once"));
    call_back(daemon, "acme", by_key(daemon, "twice", "confirmed"));
    assert_sql(daemon->database, "once|shop\ntwice|shop",
               "SELECT id, tenant FROM taskwell.tasks WHERE state = 'Succeeded' ORDER BY id");
}

STORY(callbacks, many_at_once_finish_a_waiting_order_once)
{
    struct daemon *daemon =
        daemon_start("%s" CALLS_BACK "callback_within = 1h\nkey_retention = forever\nkey_format = uuid\n",
                     acknowledging("acme"));
    int sockets[12];

    place_order(daemon, "a", "acme");
    cr_assert_str_neq(at(await_state(daemon, "a", "Unknown"), "/next_run_at"), ABSENT);

    const char *body = by_key(daemon, "a", "confirmed");
    for (int i = 0; i < 12; i++)
        sockets[i] = begin_signed(daemon, "acme", SECRET, body);
    for (int i = 0; i < 12; i++)
        assert_status(http_finish(sockets[i]), 200);
    assert_attempts(get(daemon, "/tasks/a"), "send:accepted callback");
    assert_sql(daemon->database, "0", "SELECT count(*) FROM taskwell.waiting");
    daemon_stop(daemon);
    cr_assert_eq(finals_of(daemon, "a"), 1);
}

STORY(callbacks, the_answer_waits_for_the_commit)
{
    struct daemon *daemon = daemon_start("%s" CALLS_BACK, acknowledging("acme"));

    place_order(daemon, "a", "acme");
    await_person(daemon, "a");

    struct database *lock = lock_task(daemon->database, "a");
    int socket = begin_signed(daemon, "acme", SECRET, confirmation("a"));

    eventually(lock_waiters(daemon->database, "taskwell patient") == 1);
    cr_assert_not(socket_is_readable(socket, 0));
    sql(lock, "COMMIT");
    assert_status(http_finish(socket), 200);
    cr_assert_str_eq(row_state(daemon->database, "a"), "Succeeded");
}

STORY(callbacks, one_in_progress_takes_a_task_from_its_query_and_is_remembered)
{
    struct stub *stub = stub_start_keeping_duplicates();
    struct mock *lookup = mock_start();

    set_secrets();
    mock_add(lookup, .bytes = "");
    mock_reply(lookup, 404, "{}");

    struct daemon *daemon = daemon_start(
        "[supplier.acme]\nurl = %s/orders\nquery_url = %s/{key}\nsettle = 1ms\n" UNHURRIED ONE_ROUND
            CALLS_BACK,
        stub->url, lookup->url);
    stub_fault(stub, "drop_after_commit", 1);
    place_order(daemon, "a", "acme");
    eventually(mock_count(lookup) == 1);
    call_back(daemon, "acme", by_key(daemon, "a", "packing"));

    assert_at(await_person(daemon, "a"), "/delivery/reason", "accepted");
    eventually(active_slots(daemon) == 0);
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
}

STORY(callbacks, one_that_contradicts_a_finished_task_makes_its_retry_unsafe)
{
    struct daemon *daemon = daemon_start("%s" CALLS_BACK, acknowledging("acme"));

    place_order(daemon, "a", "acme");
    await_person(daemon, "a");
    call_back(daemon, "acme", by_key(daemon, "a", "rejected"));
    assert_at(get(daemon, "/tasks/a"), "/delivery/outcome", "REJECTED");

    call_back(daemon, "acme", by_key(daemon, "a", "confirmed"));
    eventually(logged(daemon, "CALLBACK_CONFLICT", "id=a ", "callback=confirmed") == 1);
    assert_at(get(daemon, "/tasks/a"), "/state", "Failed");
    assert_at(get(daemon, "/tasks/a"), "/delivery/contradicted", "true");
    assert_problem(retry_task(daemon, "a"), 409, "unsafe");
    assert_problem(post(daemon, "/tasks/a/retry", "{'force': false}"), 409, "unsafe");

    struct outcome refused = taskwell("retry", "a", "--url", daemon->url);
    cr_assert(refused.status == 1 && strstr(refused.err, "--force") != NULL, "%s", refused.err);
    cr_assert_eq(taskwell("retry", "a", "--force", "--url", daemon->url).status, 0);
    assert_status(retry_task(daemon, "a"), 200);

    /* The retry has a key of its own. */
    await_person(daemon, "a~retry");
    call_back(daemon, "acme", by_key(daemon, "a", "confirmed"));
    cr_assert_str_eq(state_of(daemon, "a~retry"), "Unknown");
    assert_at(get(daemon, "/tasks/a~retry"), "/delivery/contradicted", "true");
    call_back(daemon, "acme", by_key(daemon, "a~retry", "confirmed"));
    cr_assert_str_eq(state_of(daemon, "a~retry"), "Succeeded");
}

STORY(callbacks, an_order_from_before_the_setting_is_found_by_its_key_and_order_id)
{
    const char *acme = acknowledging("acme");
    struct daemon *daemon = daemon_start("%s", acme);

    place_order(daemon, "a", "acme");
    accept_task(daemon, "{'id': 'namesake', 'kind': 'deliver', 'to': 'acme', 'order_id': 'a'}");
    await_person(daemon, "a");
    await_person(daemon, "namesake");
    assert_sql(daemon->database, "0", "SELECT count(key) FROM taskwell.task");

    change_settings(daemon, "%s" CALLS_BACK "callback_auth = bearer\ncallback_at = /data\n", acme);

    const char *body = text("{'data': {'order_id': 'a', %s}", by_key(daemon, "a", "confirmed") + 1);
    assert_status(http(daemon, .path = "/callbacks/acme", .body = quoted(body), .token = SECRET), 200);
    cr_assert_str_eq(state_of(daemon, "a"), "Succeeded");
    cr_assert_str_eq(state_of(daemon, "namesake"), "Unknown");
}
