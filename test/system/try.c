/* `taskwell try`, which has neither a daemon nor a database. */
#include "test/support/orders.h"

#define ORDER "--order-id", "T-1", "--payload", "{\"order_id\": \"T-1\"}"
#define try_acme(settings, ...) taskwell("try", "acme", "--config", settings_file(settings), __VA_ARGS__)
#define ORDER_AS(reference, status)                                                                          \
    "{'order_id': 'T-1', 'supplier_order_id': '" reference "', 'status': '" status "'}"

static const char *settings_file(const char *settings)
{
    return scratch_file("try.ini", text("[supplier.acme]\n" UNHURRIED "%s\n", settings));
}

static const char *output_of(struct outcome outcome, int status)
{
    assert_exit(outcome, status);
    return text("%s%s", outcome.out, outcome.err);
}

/* Of a run that found just one. */
static const char *problem_of(struct outcome outcome)
{
    assert_exit(outcome, 1);
    cr_assert_eq(occurrences(outcome.out, "\nProblem: "), 1, "%s", outcome.out);
    return strstr(outcome.out, "\nProblem: ");
}

static const char *urls_of(const struct mock *shop)
{
    return text("url = %s/orders\nquery_url = %s/orders/{order_id}\n", shop->url, shop->url);
}

STORY(try, settings_that_fit_make_one_order_however_often_they_are_tried)
{
    struct stub *stub = stub_start();
    const char *settings = text("%skey_retention = 1h", stub->supplier);
    const char *out = output_of(try_acme(settings, ORDER), 0);

    cr_assert(string_after(out, "This places a real order") != NULL, "%s", out);
    assert_contains(out, text("> POST %s/orders\n", stub->url));
    assert_contains(out, "finds \"T-1\"");
    assert_contains(out, "key_retention was not tested");
    cr_assert_eq(occurrences(out, "Counts as: confirmed"), 2);
    cr_assert_eq(occurrences(out, "Counts as: absent"), 1);
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);

    assert_contains(output_of(try_acme(settings, ORDER, "--twice"), 0), "the duplicate was removed");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 3);
    cr_assert_eq(stub_orders(stub, NULL), 1);

    setenv("TASK_CONFIG", settings_file(settings), true);
    assert_exit(taskwell("try", "acme", "--order-id", "T-2", "--payload", "{\"order_id\": \"T-2\"}"), 0);
    cr_assert_eq(stub_orders(stub, NULL), 2);
}

STORY(try, a_wrong_pointer_or_value_is_named)
{
    struct stub *stub = stub_start();
    const char *url = text("url = %s/orders\n", stub->url);

    assert_contains(problem_of(try_acme(text("%sorder_id_at = /id", url), ORDER, "--twice")),
                    "order_id_at does not find the order id. The reply has the order id at /order_id,");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 1);
    assert_contains(problem_of(try_acme(text("%ssend_at = /order", url), ORDER)), "send_at finds nothing");
    assert_contains(problem_of(try_acme(text("%sreference_at = /id", url), ORDER)), "reference_at finds no");
    assert_contains(problem_of(try_acme(text("%sstatus_at = /state", url), ORDER)), "status_at finds no");
    assert_contains(problem_of(try_acme(text("%skey_at = /status", url), ORDER)), "key_at finds a key that");
    assert_contains(problem_of(try_acme(text("%sconfirmed_values = done", url), ORDER)),
                    "If \"confirmed\" means that the order is placed, add it to confirmed_values");

    const char *search = text("%squery_url = %s/orders/search/{key}\n", url, stub->url);
    const char *out = output_of(try_acme(search, ORDER), 1);
    assert_contains(out, "at /data/0/order_id, which query_at and order_id_at");
    assert_contains(out, "does not count as absent");
    assert_exit(try_acme(text("%squery_at = /data/0", search), ORDER), 0);
    cr_assert_eq(stub_orders(stub, NULL), 1);
}

STORY(try, a_gateways_404_does_not_pass_for_a_query)
{
    struct stub *stub = stub_start();

    stub_fault(stub, "query_no_route", EVERY_TIME);
    assert_contains(problem_of(try_acme(stub->supplier, ORDER)), "gateway or a wrong path");
    cr_assert_eq(stub_orders(stub, NULL), 1);
}

STORY(try, a_query_that_lags_past_settle_is_a_problem)
{
    struct stub *stub = stub_start();

    stub_fault(stub, "query_no_route", 2);
    assert_contains(problem_of(try_acme(text("%ssettle = 500ms", stub->supplier), ORDER)), "settle must be");
    stub_fault(stub, "query_no_route", 1);
    assert_exit(try_acme(text("%ssettle = 1h", stub->supplier), ORDER), 0);
}

STORY(try, a_query_that_ignores_the_order_id_is_a_problem)
{
    struct mock *shop = mock_start();

    mock_reply(shop, 200, ORDER_AS("S-1", "confirmed"));
    assert_contains(problem_of(try_acme(urls_of(shop), ORDER)), "asked for one that does not exist");
}

STORY(try, duplicates_that_are_kept_disagree_with_key_retention)
{
    struct stub *stub = stub_start_keeping_duplicates();
    const char *url = text("url = %s/orders\n", stub->url);

    assert_contains(problem_of(try_acme(text("%skey_retention = 1h", url), ORDER, "--twice")),
                    "With key_retention set, taskwell would order twice");
    cr_assert_eq(stub_orders(stub, "T-1"), 2);
    assert_contains(output_of(try_acme(url, ORDER, "--twice"), 0), "now has two orders");
    assert_contains(problem_of(try_acme(text("%skey_retention = 1h\nreference_at =", url), ORDER, "--twice")),
                    "No references show");
    assert_contains(
        problem_of(try_acme(text("%skey_retention = 1h\nreference_at = /order_id", url), ORDER, "--twice")),
        "No references show");
}

STORY(try, a_send_that_does_not_confirm_is_explained_and_not_repeated)
{
    struct stub *stub = stub_start();
    const char *rejects_500 = text("%sreject_statuses = 500", stub->supplier);

    stub_fault(stub, "reject", 1);
    assert_contains(problem_of(try_acme(stub->supplier, ORDER, "--twice")), "refused the order");
    stub_fault(stub, "drop_after_commit", 1);
    assert_contains(problem_of(try_acme(stub->supplier, ORDER, "--twice")), "in doubt");
    stub_fault(stub, "error_after_commit", 1);
    assert_contains(problem_of(try_acme(rejects_500, ORDER, "--twice")), "out of reject_statuses");
    stub_fault(stub, "no_json", 1);
    assert_contains(problem_of(try_acme(stub->supplier, ORDER, "--twice")), "confirm_statuses");
    cr_assert_eq(stub_count(stub, "POST", "/orders"), 4);

    stub_fault(stub, "accept_async", 1);
    assert_contains(output_of(try_acme(stub->supplier, ORDER), 0), "It took a query to confirm");
    assert_contains(problem_of(try_acme(text("url = http://127.0.0.1:%d/", free_port()), ORDER)),
                    "No connection could be made");
}

STORY(try, oauth_fetches_one_token_and_shows_no_secret)
{
    struct mock *server = mock_start(), *shop = mock_start();
    const char *settings = text("%soauth_token_url = %s/token\noauth_client_id = app\n"
                                "oauth_client_secret = env:CLIENT_SECRET",
                                urls_of(shop), server->url);

    setenv("CLIENT_SECRET", "hush-client", true);
    mock_reply(server, 401, "{'error': 'hush-client is wrong'}");
    mock_reply(server, 200, "{'access_token': 'hush-token'}");
    mock_reply(shop, 201, ORDER_AS("S-1", "confirmed"));
    mock_reply(shop, 200, ORDER_AS("S-1", "confirmed"));
    mock_reply(shop, 404, "{'error': 'nothing for hush-token'}");

    const char *refused = output_of(try_acme(settings, ORDER), 1);
    assert_contains(refused, "oauth_client_secret");
    cr_assert_eq(mock_count(shop), 0);

    const char *out = output_of(try_acme(settings, ORDER), 0);
    assert_contains(mock_request(shop, 2), "Authorization: Bearer hush-token\r\n");
    assert_contains(out, "nothing for [secret]");
    cr_assert_eq(mock_count(server), 2);
    cr_assert(!contains(refused, "hush") && !contains(out, "hush"), "%s%s", refused, out);
}

STORY(try, the_output_has_no_secret_and_no_control_character)
{
    struct mock *shop = mock_start();

    setenv("SHOP_URL", text("%s/hush-path-1/{param.shop}?token=hush-query", shop->url), true);
    setenv("SHOP_PASSWORD", "hush-password", true);
    setenv("SHOP_HEADER", "hush-header", true);
    mock_reply(shop, 200, "{'hush-header\\u001b': 'T-1', 'status': 'hush-password \xc2\x9b hush-query'}");
    mock_reply(shop, 200, ORDER_AS("hush-header", "\\u001b[2J hush-path-1"));
    mock_reply(shop, 400, "\033[2J\a\rhush-password\nThe settings of 'acme' fit.");

    for (int i = 0; i < 3; i++) {
        const char *out = output_of(try_acme("url = env:SHOP_URL\nheader.X-Shop = env:SHOP_HEADER\n"
                                             "basic_user = me\nbasic_password = env:SHOP_PASSWORD",
                                             ORDER, "--param", "shop=a/b"),
                                    1);

        assert_contains(mock_request(shop, i), "POST /hush-path-1/a%2Fb?token=hush-query ");
        assert_contains(out, "> Authorization: [secret]\n");
        cr_assert(!contains(out, "hush") && !contains(out, "\xc2\x9b") && !strpbrk(out, "\033\a\r"), "%s",
                  out);
        cr_assert_not(contains(out, "\nThe settings of \"acme\" fit."), "%s", out);
    }
}

STORY(try, a_webhook_needs_no_order_id_and_is_not_queried)
{
    struct stub *stub = stub_start();
    const char *settings = text("contract = webhook\nurl = %s/webhook\nsecret = env:SIGNING", stub->url);

    setenv("SIGNING", "hush-signing", true);

    const char *out = output_of(try_acme(settings, "--payload", "{}", "--twice"), 0);
    assert_contains(out, "sends a real webhook");
    assert_contains(out, "webhook-signature: [secret]");
    cr_assert_eq(stub_count(stub, "POST", "/webhook"), 2);
    cr_assert_eq(stub_count(stub, "GET", "/"), 0);

    stub_fault(stub, "unavailable", 1);
    assert_contains(problem_of(try_acme(settings, "--payload", "{}")), "503");
}

STORY(try, bad_usage_sends_nothing)
{
    struct stub *stub = stub_start();
    const char *settings = stub->supplier, *file = settings_file(settings);

    assert_contains(output_of(taskwell("try", "--help"), 0), "--twice");
    assert_contains(output_of(taskwell("try", "--config", file, ORDER), 2), "one supplier");
    assert_contains(output_of(taskwell("try", "other", "--config", file, ORDER), 2), "\"other\" is not in");
    assert_contains(output_of(try_acme(settings, "--payload", "{}"), 2), "order_id");
    assert_contains(output_of(try_acme(settings, "--order-id", "..", "--payload", "{}"), 2), "order_id");
    assert_contains(output_of(try_acme(settings, "--order-id", "T-1", "--payload", "{"), 2), "--payload");
    assert_contains(output_of(try_acme(settings, ORDER, "--dry-run"), 2), "--dry-run");
    assert_contains(output_of(try_acme(settings, ORDER, "--tenant", "a"), 2), "--tenant");
    assert_contains(output_of(try_acme(text("%sheader.X-Shop = {param.shop}", settings), ORDER), 2), "shop");
    assert_contains(output_of(try_acme(text("%sorder_id_ad = /id", settings), ORDER), 1), "order_id_ad");
    cr_assert_eq(stub_count(stub, "POST", "/"), 0);
}
