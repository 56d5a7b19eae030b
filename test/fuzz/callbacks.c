/* Any bytes as a callback. The input is a timestamp, a line end, a proof, a line end, and the body. */
#include "test/fuzz/fuzz.h"

#include "api/proof.h"
#include "base/utf8.h"
#include "task/delivery/callback.h"
#include "task/kind.h"

#define SECRET "s3cr3t/+t0ken"
#define KEY "0123456789ab4def8123456789abcdef"
#define ORDER "{\"id\":\"a\",\"kind\":\"deliver\",\"to\":\"s\",\"order_id\":\"42\",\"payload\":1}"

static struct problem problem;
static struct supplier supplier;
static struct catalog catalog = { .suppliers = &supplier, .supplier_count = 1 };
static struct task *task;

static void set_up(void)
{
    static struct secret *secret;

    setenv("PROOF", SECRET, 1);
    secret = secret_open("env:PROOF", &problem);
    supplier = (struct supplier){ .name = string_copy("s"),
                                  .url = string_copy("http://127.0.0.1/"),
                                  .callback_secret = { &secret, 1 },
                                  .callback_header = "X-Signature",
                                  .callback_at = string_copy("/data"),
                                  .order_id_at = string_copy("/order_id"),
                                  .reference_at = string_copy("/ref"),
                                  .key_at = string_copy("/key"),
                                  .status_at = string_copy("/status") };
    words_add(&supplier.confirmed_values, span_of("confirmed"));
    words_add(&supplier.rejected_values, span_of("rejected"));
    task = task_new("shop", span_of(ORDER), DRAFT_NEW, NULL, &problem, NULL);
    task->key = string_copy(KEY);
    task->state = STATE_UNKNOWN;
    task->progress = kind_deliver.open("s", &(struct task_event){ .catalog = &catalog, .now = 1 }).progress;
}

/* No MAC can be guessed, so only the secret itself may pass. */
static void check_proofs(const struct proof *proof, struct span body)
{
    for (enum callback_proof way = PROOF_STANDARD; way <= PROOF_BEARER; way++) {
        supplier.callback_proof = way;
        assert(!proof_check(&supplier, proof, body, 1000 * SECOND, &problem) ||
               (way == PROOF_BEARER && strstr(proof->value, SECRET) != NULL));
    }
}

static bool is_fit_to_keep(const char *text)
{
    return text == NULL || (utf8_is_text(span_of(text)) && strstr(text, SECRET) == NULL);
}

static void check_step(const struct callback *callback)
{
    struct task_event event = {
        .type = EVENT_CALLBACK, .seen = callback_observation(callback), .catalog = &catalog, .now = 2
    };
    struct step step = kind_deliver.decide(task, &event);

    assert(callback->key != NULL ? strcmp(callback->key_start, "0123456789ab") == 0
                                 : strcmp(callback->order_id, "42") == 0);
    assert(step.type == STEP_REFUSE || step.type == STEP_FINISH ||
           (step.type == STEP_PARK && step.state == STATE_UNKNOWN));
    assert(step.type == STEP_REFUSE || callback->order_id == NULL || strcmp(callback->order_id, "42") == 0);
    assert(step.state != STATE_SUCCEEDED || step.result != NULL);
    assert(is_fit_to_keep(step.result) && is_fit_to_keep(step.error_message) &&
           is_fit_to_keep(step.progress));
    step_free(&step);
}

static void fuzz(struct span input)
{
    struct span body = input, stamp = span_cut(&body, '\n');
    struct callback callback;
    const char *cause;

    if (body.at == NULL)
        return;

    struct span given = span_cut(&body, '\n');
    if (body.at == NULL)
        return;
    if (task == NULL)
        set_up();

    char *timestamp = span_copy(stamp), *value = span_copy(given);
    check_proofs(&(struct proof){ "id", timestamp, value }, body);
    free(timestamp);
    free(value);

    if (callback_read(&callback, &supplier, body, &problem) &&
        callback_pick(&callback, &task, 1, &cause) != NULL)
        check_step(&callback);
    assert(callback.order_id == NULL || utf8_is_text(span_of(callback.order_id)));
    callback_free(&callback);
}
