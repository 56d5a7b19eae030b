/* The manual's last step after a restore forces every held order at once. It must not order twice. */
#include "test/support/backlog.h"
#include "test/support/dump.h"
#include "test/support/orders.h"

#define SETTINGS "workers = 1\n[supplier.acme]\n%s" UNHURRIED "%s"

static struct stub *stub;
static struct daemon *shop;
static const char *backup;

/* The backup has the order "x", unsent. The caller arms the stub, and go_on() sends it. */
static void take_backup(void)
{
    stub = stub_start_keeping_duplicates();
    shop = daemon_start(SETTINGS, stub->supplier, "paused = yes");
    setenv("TASK_URL", shop->url, true);
    place_order(shop, "x", "acme");
    backup = dump_take(shop->database);
}

static void go_on(const char *rounds)
{
    change_settings(shop, SETTINGS, stub->supplier, rounds);
}

static void assert_restored_as(const char *cause)
{
    daemon_stop(shop);
    dump_restore(backup, shop->database, NULL);
    daemon_launch(shop);
    eventually(rows_where(shop->database, "reason = 'restored'") == 1);

    struct reply *task = await_person(shop, "x");

    assert_at(task, "/delivery/reason", "restored");
    assert_at(task, "/delivery/cause", cause);
}

static struct outcome send_the_rest(void)
{
    return taskwell("resolve", "resend", "--reason", "restored", "--force");
}

static void assert_not_sent_again(void)
{
    struct outcome outcome = send_the_rest();

    await_rest(shop, "x");
    cr_assert_eq(stub_orders(stub, "x"), 1);
    assert_exit(outcome, 1);
    assert_contains(outcome.out, "1 refused: ");
    assert_contains(outcome.err, "--attempt");
}

STORY(restore_steps, an_order_that_the_supplier_has_in_hand_is_not_sent)
{
    take_backup();
    stub_fault(stub, "accept_async", 1);
    stub_fault_with(stub, "query_down", EVERY_TIME, "'status': 202");
    go_on(ONE_ROUND);
    await_person(shop, "x");
    assert_restored_as("accepted");
    assert_contains(taskwell("get", "x").out, "accepted: The supplier acknowledged");
    assert_not_sent_again();
}

STORY(restore_steps, an_order_whose_query_fails_is_not_sent)
{
    take_backup();
    go_on(ONE_ROUND);
    await_confirmed(shop, stub, "x");
    stub_fault(stub, "query_down", EVERY_TIME);
    assert_restored_as("http_503");
    assert_not_sent_again();

    stub_fault(stub, "query_down", 0);
    assert_exit(taskwell("resolve", "query", "--reason", "restored"), 0);
    await_confirmed(shop, stub, "x");
}

STORY(restore_steps, an_order_that_turns_up_late_is_not_sent_while_its_query_fails)
{
    take_backup();
    go_on(FEW_ROUNDS);
    await_confirmed(shop, stub, "x");
    stub_fault(stub, "query_no_route", 1);
    assert_restored_as("absent");

    stub_fault(stub, "query_down", 4);
    assert_exit(send_the_rest(), 0);
    await_confirmed(shop, stub, "x");
}

STORY(restore_steps, an_order_that_was_refused_and_retried_is_not_sent)
{
    take_backup();
    stub_fault(stub, "reject", 1);
    go_on(ONE_ROUND);
    await_state(shop, "x", "Failed");
    assert_status(retry_task(shop, "x"), 202);
    await_confirmed(shop, stub, "x~retry");
    assert_restored_as("retried");
    assert_not_sent_again();
}

STORY(restore_steps, a_forced_resend_outlasts_a_busy_supplier)
{
    take_backup();
    stub_fault(stub, "reject", 1);
    go_on("max_sends = 1\n" FEW_ROUNDS);
    await_state(shop, "x", "Failed");
    assert_restored_as("absent");

    stub_fault_with(stub, "unavailable", 4, "'status': 429");
    assert_exit(send_the_rest(), 0);
    await_confirmed(shop, stub, "x");
}
