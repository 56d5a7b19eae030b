/* Each file of docs/examples, and the draft in its comment, against an imitation of its API. The file names
 * the documents that the imitation follows. */
#include "test/support/imitation.h"
#include "test/support/orders.h"

#define ORDER_ID_IN_FILES "1042"
#define RESEND "{'action': 'resend'}"
#define FORCE_RESEND "{'action': 'resend', 'force': true}"

struct trial {
    enum verdict verdict;
    enum loss loss;
    const char *attempts, *state;
    int orders;           /* that the ledger gains */
    const char *decision; /* taken then; it must end in success with one order */
};

static const struct trial NORMAL = { TAKE, NO_LOSS, "send", "Succeeded", 1, NULL };
static const struct trial REFUSED = { REFUSE, NO_LOSS, "send:rejected", "Failed", 0, NULL };
static const struct trial DECLINED = { DECLINE, NO_LOSS, "send:rejected", "Failed", 0, NULL };
static const struct trial POLLED = { TAKE_LATER, NO_LOSS, "send:accepted query", "Succeeded", 1, NULL };
static const struct trial REPLAYED = { TAKE, LOST_REPLY, "send:disconnected send", "Succeeded", 1, NULL };
static const struct trial RESENT = { TAKE, LOST_REQUEST, "send:disconnected send", "Succeeded", 1, NULL };

struct example {
    const struct real_api *api;
    struct daemon *daemon;
    const char *draft;
    int trials;
};

static struct example load(const char *name, const char *base_url, const struct real_api *api)
{
    const char *file = file_read(text("docs/examples/%s.ini", name));
    const char *settings = keep(replaced(file, base_url, imitate(api)->url));
    const char *section = strstr(settings, "\n[supplier."), *draft = strstr(file, "#   {");

    cr_assert(section != NULL && draft != NULL, "%s.ini lacks its section or its draft", name);
    cr_assert_eq(occurrences(section, "://"), occurrences(section, "http://127.0.0.1:"),
                 "a call would leave this machine");
    draft = text("%.*s", (int)(strstr(draft, "\n#\n") - draft), draft);
    return (struct example){ api, daemon_start("workers = 1\n%s", settings), keep(replaced(draft, "#", "")),
                             0 };
}

static void check_ledger(const struct example *example, const struct reply *task, int orders)
{
    struct imitation_ledger ledger = imitation_ledger();

    cr_assert_eq(ledger.orders, orders, "%d orders, not %d, after: %s", ledger.orders, orders, task->body);
    if (same(at(task, "/state"), "Failed"))
        assert_at(task, "/delivery/outcome", "REJECTED");
    if (!same(at(task, "/state"), "Succeeded"))
        return;
    assert_contains(at(task, "/result"), ledger.reference);
    if (example->api->duplicates == REPLAYS_BY_KEY)
        assert_at(task, "/delivery/key", ledger.key);
}

/* The file's retry_schedule is too long to wait for, so this is the end of the first round. */
static struct reply *await_round(const struct daemon *daemon, const char *id)
{
    struct reply *task;

    eventually(!contains("Queued Running", at(task = get(daemon, "/tasks/%s", id), "/state")));
    cr_assert_str_empty(imitation_ledger().complaint, "%s", imitation_ledger().complaint);
    return task;
}

/* Returns the task as its first round left it. */
static struct reply *run(struct example *example, struct trial trial)
{
    const char *draft =
        keep(replaced(example->draft, ORDER_ID_IN_FILES, text("%d", 2000 + example->trials++)));
    int before = imitation_ledger().orders;

    imitation_expect(trial.verdict, trial.loss);
    struct reply *accepted = http(example->daemon, .path = "/tasks", .body = draft);
    assert_status(accepted, 202);

    const char *id = at(accepted, "/id");
    struct reply *task = await_round(example->daemon, id);
    assert_attempts(task, trial.attempts);
    assert_at(task, "/state", trial.state);
    check_ledger(example, task, before + trial.orders);
    if (trial.decision != NULL) {
        assert_status(resolve(example->daemon, id, trial.decision), 200);
        check_ledger(example, await_state(example->daemon, id, "Succeeded"), before + 1);
    }
    return task;
}

/* The API cannot settle these losses, so the task calls a person at once. */
static void leave_to_a_person(struct example *example, enum loss loss, const char *decision)
{
    struct trial trial = { TAKE, loss, "send:disconnected", "Unknown", loss == LOST_REPLY, decision };

    assert_at(run(example, trial), "/next_run_at", ABSENT);
}

static void run_all(struct example *example, const struct trial *const trials[])
{
    for (; *trials != NULL; trials++)
        run(example, **trials);
}
#define RUN(example, ...) run_all(example, (const struct trial *const[]){ __VA_ARGS__, NULL })

STORY(examples, stripe)
{
    static const struct real_api api = {
        .send_path = "/v1/refunds",
        .query_path = "/v1/refunds/re_",
        .basic = "sk_test_hush:",
        .takes_forms = true,
        .order_id_at = "metadata[order_id]",
        .key_header = "Idempotency-Key",
        .duplicates = REPLAYS_BY_KEY,
        .order_status = 200,
        .order = "{'id': 're_$REFERENCE', 'metadata': {'order_id': '$ORDER_ID'}, 'status': '$STATUS'}",
        .taken = "succeeded",
        .pending = "pending",
        .declined = "failed",
        .refusal_status = 400,
        .refusal = "{'error': {'type': 'invalid_request_error', 'message': 'Already refunded.'}}",
    };

    setenv("STRIPE_SECRET_KEY", "sk_test_hush", true);
    struct example stripe = load("stripe", "https://api.stripe.com", &api);

    RUN(&stripe, &NORMAL, &REPLAYED, &RESENT, &REFUSED, &DECLINED, &POLLED);
    run(&stripe, (struct trial){ REFUSE, LOST_REPLY, "send:disconnected send:rejected", "Unknown", 0, NULL });
}

STORY(examples, paypal)
{
    static const struct real_api api = {
        .send_path = "/v2/payments/captures/2GG279541U471931P/refund",
        .query_path = "/v2/payments/refunds/1JU",
        .login = "Authorization: Bearer " IMITATION_TOKEN,
        .basic = "our-client:hush-secret",
        .token_path = "/v1/oauth2/token",
        .send_header = "Prefer: return=representation",
        .order_id_at = "/custom_id",
        .key_header = "PayPal-Request-Id",
        .duplicates = REPLAYS_BY_KEY,
        .overlap_status = 409,
        .order_status = 201,
        .order = "{'id': '1JU$REFERENCE', 'custom_id': '$ORDER_ID', 'status': '$STATUS'}",
        .taken = "COMPLETED",
        .pending = "PENDING",
        .declined = "FAILED",
        .refusal_status = 422,
        .refusal = "{'name': 'UNPROCESSABLE_ENTITY'}",
    };

    setenv("PAYPAL_CLIENT_ID", "our-client", true);
    setenv("PAYPAL_CLIENT_SECRET", "hush-secret", true);
    struct example paypal = load("paypal", "https://api-m.sandbox.paypal.com", &api);

    RUN(&paypal, &NORMAL, &REPLAYED, &RESENT, &REFUSED, &DECLINED, &POLLED);
    run(&paypal, (struct trial){ TAKE, LOST_REPLY_AND_OVERLAP, "send:disconnected send:http_409", "Unknown",
                                 1, RESEND });
}

STORY(examples, square)
{
    static const struct real_api api = {
        .send_path = "/v2/payments",
        .query_path = "/v2/payments/R2B",
        .login = "Authorization: Bearer hush-square",
        .order_id_at = "/reference_id",
        .key_at = "/idempotency_key",
        .duplicates = REPLAYS_BY_KEY,
        .order_status = 200,
        .order = "{'payment': {'id': 'R2B$REFERENCE', 'order_id': 'of-square', 'reference_id': '$ORDER_ID', "
                 "'status': '$STATUS'}}",
        .taken = "COMPLETED",
        .pending = "PENDING",
        .declined = "FAILED",
        .refusal_status = 400,
        .refusal = "{'errors': [{'code': 'PAN_FAILURE', 'category': 'PAYMENT_METHOD_ERROR'}]}",
    };

    setenv("SQUARE_AUTH", "Bearer hush-square", true);
    struct example square = load("square", "https://connect.squareupsandbox.com", &api);

    RUN(&square, &NORMAL, &REFUSED, &DECLINED, &POLLED);
    leave_to_a_person(&square, LOST_REPLY, FORCE_RESEND);
    leave_to_a_person(&square, LOST_REQUEST, FORCE_RESEND);
}

STORY(examples, adyen)
{
    static const struct real_api api = {
        .send_path = "/v71/payments",
        .login = "X-API-Key: hush-adyen",
        .order_id_at = "/reference",
        .key_header = "Idempotency-Key",
        .duplicates = REPLAYS_BY_KEY,
        .overlap_status = 422,
        .order_status = 200,
        .order = "{'pspReference': 'V4HZ4RBFJGXX$REFERENCE', 'merchantReference': '$ORDER_ID', "
                 "'resultCode': '$STATUS'}",
        .taken = "Authorised",
        .pending = "Pending",
        .declined = "Refused",
        .refusal_status = 422,
        .refusal = "{'status': 422, 'errorType': 'validation', 'message': 'A field is missing.'}",
    };

    setenv("ADYEN_API_KEY", "hush-adyen", true);
    struct example adyen = load("adyen", "https://checkout-test.adyen.com", &api);

    RUN(&adyen, &NORMAL, &REPLAYED, &RESENT, &REFUSED, &DECLINED);
    run(&adyen, (struct trial){ TAKE, LOST_REPLY_AND_OVERLAP, "send:disconnected send:rejected", "Unknown", 1,
                                RESEND });
    run(&adyen, (struct trial){ TAKE_LATER, NO_LOSS, "send:accepted send:accepted", "Unknown", 1, NULL });
}

STORY(examples, twilio)
{
    static const struct real_api api = {
        .send_path = "/2010-04-01/Accounts/ACXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXXX/Messages.json",
        .basic = "SK-our-key:hush-secret",
        .takes_forms = true,
        .duplicates = TAKES_DUPLICATES,
        .order_status = 201,
        .order = "{'sid': 'SM$REFERENCE', 'error_code': null, 'status': '$STATUS'}",
        .taken = "queued",
        .declined = "failed",
        .refusal_status = 400,
        .refusal = "{'status': 400, 'code': 21211, 'message': 'That is no phone number.'}",
    };

    setenv("TWILIO_API_KEY_SID", "SK-our-key", true);
    setenv("TWILIO_API_KEY_SECRET", "hush-secret", true);
    struct example twilio = load("twilio", "https://api.twilio.com", &api);

    RUN(&twilio, &NORMAL, &REFUSED, &DECLINED);
    leave_to_a_person(&twilio, LOST_REPLY, NULL);
    leave_to_a_person(&twilio, LOST_REQUEST, FORCE_RESEND);
}

STORY(examples, printful)
{
    static const struct real_api api = {
        .send_path = "/orders?confirm=true",
        .query_path = "/orders/@",
        .finds_by_order_id = true,
        .login = "Authorization: Bearer hush-printful",
        .order_id_at = "/external_id",
        .duplicates = REFUSES_A_USED_ORDER_ID,
        .order_status = 200,
        .order =
            "{'code': 200, 'result': {'id': $REFERENCE, 'external_id': '$ORDER_ID', 'status': '$STATUS'}}",
        .taken = "pending",
        .pending = "inreview",
        .declined = "failed",
        .refusal_status = 400,
        .refusal = "{'code': 400, 'result': 'Not possible.', 'error': {'message': 'Not possible.'}}",
    };

    setenv("PRINTFUL_AUTH", "Bearer hush-printful", true);
    struct example printful = load("printful", "https://api.printful.com", &api);

    RUN(&printful, &NORMAL, &REFUSED, &DECLINED, &POLLED);
    run(&printful, (struct trial){ TAKE, LOST_REPLY, "send:disconnected query", "Succeeded", 1, NULL });
    run(&printful,
        (struct trial){ DECLINE, LOST_REPLY, "send:disconnected query:rejected", "Failed", 0, NULL });
    run(&printful,
        (struct trial){ TAKE, LOST_REQUEST, "send:disconnected query:absent", "Unknown", 0, FORCE_RESEND });
}
