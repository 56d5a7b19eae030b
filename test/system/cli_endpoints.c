/* The client's commands for endpoints and events. */
#include "test/support/cli.h"
#include "test/support/endpoints.h"

#define endpoint(...) taskwell("endpoint", __VA_ARGS__)

static const char *line_of(struct outcome outcome)
{
    const char *output = output_of(outcome, 0);

    return text("%.*s", (int)strcspn(output, "\n"), output);
}

STORY(cli, an_endpoint_is_put_tested_rotated_and_deleted)
{
    const char *url = text("%s/shop", receiver_start()->url);

    aimed_at(daemon_start("workers = 1\n%s", with_secrets_key()));
    setenv("SHOP_AUTH", "Bearer sesame", true);
    const char *made = output_of(endpoint("put", "shop", url, "--account", "cus_1", "--events",
                                          "order.*, user.created", "--header", "Authorization: env:SHOP_AUTH",
                                          "--header", "X-Shop: a:b", "--rate", "100/s", "--max-concurrent",
                                          "2", "--retry-schedule", "1h", "--disable-after", "1d"),
                                 0);
    const char *secret = line_of(endpoint("secret", "shop"));
    assert_contains(squeezed(made), text("secret %s\n", secret));
    assert_contains(made, "order.*, user.created");
    cr_assert_not(contains(made, "sesame") || contains(endpoint("get", "shop").out, secret));
    assert_contains(complaint_of(endpoint("put", "x", url, "--secret", "whsec_in-clear"), 1),
                    "env:NAME or file:PATH");
    assert_exit(endpoint("put", "x"), 2);

    const char *rotated = line_of(endpoint("rotate", "shop", "--overlap", "1h"));
    assert_prints(endpoint("test", "shop"), "state Succeeded");
    const char *request = received_request("shop", 0);
    cr_assert(!same(secret, rotated) && is_signed_by(request, secret) && is_signed_by(request, rotated));
    cr_assert_str_eq(header_in(request, "Authorization"), "Bearer sesame");
    cr_assert_str_eq(header_in(request, "X-Shop"), "a:b");

    receiver_answers("shop", 500);
    assert_contains(squeezed(output_of(endpoint("test", "shop"), 5)), " 500 ");
    eventually(contains(taskwell("endpoints", "--account", "cus_1").out, "failing since"));
    assert_prints(endpoint("deliveries", "shop", "--state", "queued"), " 1 500 POST /shop");
    assert_prints(taskwell("endpoints", "--account", "cus_2"), "No endpoint");
    assert_prints(endpoint("pause", "shop"), "state paused");
    assert_prints(endpoint("delete", "shop"), "cancelled: 1.");
    assert_exit(endpoint("get", "shop"), 1);
}

STORY(cli, a_disabled_endpoint_is_named_resumed_and_sent_what_it_missed)
{
    receiver_start();
    struct daemon *daemon = aimed_at(daemon_start("workers = 1\n%s", with_secrets_key()));

    add_endpoint(daemon, "shop", "'account': 'cus_1'");
    receiver_answers("shop", 410);
    assert_exit(
        taskwell("submit", "--id", "e1", "--type", "paid", "--account", "cus_1", "--payload", "1", "--wait"),
        0);
    await_state(daemon, "e1~to~shop", "Failed");
    assert_prints(taskwell("get", "e1"),
                  "Its deliveries:\nID STATE TYPE CREATED TRIES STATUS REPLY\ne1~to~shop Failed paid");
    eventually(contains(squeezed(taskwell("endpoints").out), "shop cus_1 disabled it answered 410 Gone"));
    assert_contains(taskwell("doctor").out, "The endpoint \"shop\" is disabled");
    assert_exit(endpoint("test", "shop"), 1);

    receiver_answers("shop", 200);
    assert_prints(endpoint("resume", "shop"), "state enabled\n");
    assert_exit(endpoint("replay", "shop"), 2);
    assert_prints(endpoint("replay", "shop", "--since", "1h"), "sent again: 1.");
    eventually(same(accepted_bodies("shop"), "1"));
    assert_prints(endpoint("replay", "shop", "--since", "1h"), "sent again: 0.");
    assert_prints(taskwell("list", "--endpoint", "shop", "--account", "cus_1", "--count"), "2\n");
}
