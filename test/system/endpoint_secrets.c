/* Signing secrets and header values: who sees them, their rotation, and the key that they are stored under.
 */
#include "base/base64.h"
#include "test/support/dump.h"
#include "test/support/endpoints.h"

#define SECRET "whsec_dGhlIHNlY3JldCBvZiB0aGUgbGFtcCBzaG9w"
#define PASSWORD "the-password-of-the-receiver"
#define PRIVATE "'secret': '" SECRET "', 'headers': {'Authorization': 'Bearer " PASSWORD "'}"

static const char *next_request(const struct daemon *daemon)
{
    int count = received("shop");

    send_event(daemon, text("e%d", count), "");
    return received_request("shop", count);
}

static int signatures_in(const char *request)
{
    return occurrences(header_in(request, "webhook-signature"), "v1,");
}

STORY(endpoint_secrets, none_is_in_a_dump_a_log_or_a_reply)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start(); /* It echoes each request. */

    struct reply *made = add_endpoint(daemon, "shop", PRIVATE ", 'retry_schedule': []");
    assert_at(made, "/secret", SECRET);
    cr_assert_not(contains(made->body, PASSWORD));
    cr_assert_str_eq(header_in(next_request(daemon), "Authorization"), "Bearer " PASSWORD);
    assert_contains(at(await_state(daemon, "e0~to~shop", "Succeeded"), "/delivery/attempts/0/response"),
                    "[secret]");

    const char *rotated = at(post(daemon, "/endpoints/shop/rotate", NULL), "/secret");
    receiver_answers("shop", 401);
    next_request(daemon);
    await_state(daemon, "e1~to~shop", "Failed");

    struct outcome dump =
        run_program(ARGS(postgres_program("pg_restore"), "--file=-", dump_take(daemon->database)), NULL);
    assert_contains(dump.out, "e1~to~shop");

    const char *all =
        text("%s %s %s %s %s %s %s", dump.out, get(daemon, "/endpoints")->body, get(daemon, "/tasks")->body,
             get(daemon, "/metrics")->body, put_endpoint(daemon, "shop", "{'url': 'x', " PRIVATE "}")->body,
             put_endpoint(daemon, "shop", "{'url': 'http://localhost', 'headers': {'A': '" PASSWORD "\\n'}}")
                 ->body,
             put_endpoint(daemon, "shop", "{'url': 'http://localhost', " PRIVATE " oops}")->body);
    daemon_stop(daemon);
    for (const char *const *secret = ARGS(SECRET + 6, rotated + 6, PASSWORD, getenv("SECRETS_KEY")); *secret;
         secret++)
        cr_assert(!contains(all, *secret) && !contains(daemon_log(daemon), *secret), "%s is shown", *secret);
}

static const char *login_of_pieces(char letter)
{
    struct buffer pieces = { 0 }, login = { 0 };

    for (int i = 0; i < 300; i++)
        buffer_printf(&pieces, "%c%07d:", letter, i);
    buffer_add_string(&login, "Basic ");
    base64_add(&login, span_of(keep(buffer_take(&pieces))));
    return keep(buffer_take(&login));
}

STORY(endpoint_secrets, a_short_value_spoils_no_reply_and_one_of_countless_pieces_keeps_none)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();
    add_endpoint(daemon, "short", "'headers': {'X-Version': '1'}");
    add_endpoint(daemon, "long",
                 text("'headers': {'A': '%s', 'B': '%s'}", login_of_pieces('a'), login_of_pieces('b')));
    send_event(daemon, "e", "");
    assert_contains(at(await_state(daemon, "e~to~short", "Succeeded"), "/delivery/attempts/0/response"),
                    "127.0.0.1");
    assert_at(await_state(daemon, "e~to~long", "Succeeded"), "/delivery/attempts/0/response", "[secret]");
}

STORY(endpoint_secrets, both_sign_during_a_rotation)
{
    struct daemon *daemon = daemon_start("%s", with_secrets_key());

    receiver_start();

    const char *first = at(add_endpoint(daemon, "shop", ""), "/secret");
    cr_assert_eq(signatures_in(next_request(daemon)), 1);
    for (int repeat = 0; repeat < 2; repeat++)
        assert_at(post(daemon, "/endpoints/shop/rotate", "{'secret': '" SECRET "'}"), "/secret", SECRET);

    const char *request = next_request(daemon);
    cr_assert(signatures_in(request) == 2 && is_signed_by(request, first) && is_signed_by(request, SECRET));

    const char *third = at(post(daemon, "/endpoints/shop/rotate", "{'overlap': '1s'}"), "/secret");
    assert_at(get(daemon, "/endpoints/shop/secret"), "/secret", third);
    eventually(signatures_in(request = next_request(daemon)) == 1);
    cr_assert(is_signed_by(request, third));

    const char *kept = at(post(daemon, "/endpoints/shop/rotate", NULL), "/secret");
    assert_at(post(daemon, "/endpoints/shop/rotate", text("{'secret': '%s', 'overlap': 0}", kept)), "/secret",
              kept);
    request = next_request(daemon);
    cr_assert(signatures_in(request) == 1 && is_signed_by(request, kept));

    const char *fourth = at(post(daemon, "/endpoints/shop/rotate", "{'overlap': 0}"), "/secret");
    request = next_request(daemon);
    cr_assert(signatures_in(request) == 1 && is_signed_by(request, fourth));
    assert_problem(post(daemon, "/endpoints/shop/rotate", "{'overlap': 'long'}"), 400, "invalid_request");
}

STORY(endpoint_secrets, the_key_can_be_changed_and_a_wrong_one_only_holds_deliveries)
{
    struct daemon *daemon = daemon_start("%s", "");

    receiver_start();
    assert_problem(put_endpoint(daemon, "shop", "{'url': 'http://127.0.0.1:1'}"), 409, "not_configured");
    daemon_configure(daemon, "secrets_key = file:%s", scratch_file("short", "password"));
    assert_contains(taskwell("check", "--config", daemon->config).err, "shorter than 16 bytes");

    const char *old = scratch_file("old", "the old key, which is long enough");
    const char *new = scratch_file("new", "the new key, which is long enough");
    daemon_stop(daemon);
    daemon_configure(daemon, "secrets_key = file:%s", old);
    daemon_launch(daemon);
    add_endpoint(daemon, "shop", PRIVATE);

    const char *rotated = at(post(daemon, "/endpoints/shop/rotate", NULL), "/secret");
    daemon_stop(daemon);
    daemon_configure(daemon, "secrets_key = file:%s", new);
    daemon_launch(daemon);
    send_event(daemon, "held", "");
    eventually(logged(daemon, "ENDPOINT_UNREADABLE", "endpoint=shop") > 0);
    assert_problem(get(daemon, "/endpoints/shop/secret"), 409, "not_configured");
    assert_contains(post(daemon, "/secrets/reseal", NULL)->body, "{\"resealed\":0,\"unreadable\":1}");
    assert_at(get(daemon, "/tasks/held~to~shop"), "/state", "Queued");

    daemon_stop(daemon);
    daemon_configure(daemon, "secrets_key = file:%s, file:%s", new, old);
    daemon_launch(daemon);
    await_state(daemon, "held~to~shop", "Succeeded");
    assert_contains(post(daemon, "/secrets/reseal", NULL)->body, "{\"resealed\":1,\"unreadable\":0}");
    assert_at(post(daemon, "/secrets/reseal", NULL), "/resealed", "0");

    daemon_stop(daemon);
    daemon_configure(daemon, "secrets_key = file:%s", new);
    daemon_launch(daemon);

    const char *request = next_request(daemon);
    cr_assert(is_signed_by(request, SECRET) && is_signed_by(request, rotated) && contains(request, PASSWORD));
}
