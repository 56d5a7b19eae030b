/* The proofs of a callback, and the settings that ask for them. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "api/proof.h"
#include "base/memory.h"
#include "test/unit/settings_text.h"

TestSuite(proof, .timeout = 60);

#define SUPPLIER "[supplier.acme]\nurl = http://127.0.0.1/\n"
#define TWO_SECRETS SUPPLIER "callback_secret = env:OLD_SECRET, env:NEW_SECRET\n"

static bool holds(const char *auth, const char *secret, struct proof proof, const char *body, usec wall)
{
    char *text = string_format(TWO_SECRETS "callback_auth = %s\n", auth);
    struct problem problem = { 0 };

    setenv("OLD_SECRET", "another", 1);
    setenv("NEW_SECRET", secret, 1);

    struct settings *settings = settings_text_load(text);
    bool proved = proof_check(settings->catalog.suppliers, &proof, span_of(body), wall, &problem);

    cr_expect(proved || (problem.status == 401 && strstr(problem.detail, secret) == NULL));
    settings_free(settings);
    free(text);
    return proved;
}

/* The test vector of the Standard Webhooks libraries. */
#define ID "msg_p5jXN8AQM9LWM0D4loKWxJek"
#define STAMP "1614265330"
#define SIGNED "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
#define BODY "{\"test\": 2432232314}"

static bool is_standard(const char *id, const char *stamp, const char *value, const char *body, usec late)
{
    return holds("standard", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", (struct proof){ id, stamp, value },
                 body, 1614265330 * SECOND + late);
}

Test(proof, standard_covers_the_id_the_time_and_the_body)
{
    cr_expect(is_standard(ID, STAMP, SIGNED, BODY, 0));
    cr_expect(is_standard(ID, STAMP, "v1a,AAAA v1,AAAA " SIGNED, BODY, 0));
    cr_expect(is_standard(ID, STAMP, SIGNED, BODY, 5 * MINUTE) &&
              is_standard(ID, STAMP, SIGNED, BODY, -5 * MINUTE));

    cr_expect_not(is_standard(ID, STAMP, SIGNED, BODY, 5 * MINUTE + 1));
    cr_expect_not(is_standard(ID, STAMP, SIGNED, BODY, -5 * MINUTE - 1));
    cr_expect_not(is_standard(ID, STAMP, SIGNED, BODY " ", 0));
    cr_expect_not(is_standard("other", STAMP, SIGNED, BODY, 0));
    cr_expect_not(is_standard(NULL, STAMP, SIGNED, BODY, 0));

    const char *stamps[] = { NULL, "", "1614265331", "+" STAMP, STAMP ".0", "99999999999999999999" };
    for (size_t i = 0; i < COUNT_OF(stamps); i++)
        cr_expect_not(is_standard(ID, stamps[i], SIGNED, BODY, 0), "stamp %zu", i);

    const char *values[] = { NULL, "", " ", "v1,", "v1,g0hM9SsE", &SIGNED[3], (SIGNED "A") };
    for (size_t i = 0; i < COUNT_OF(values); i++)
        cr_expect_not(is_standard(ID, STAMP, values[i], BODY, 0), "value %zu", i);
}

/* RFC 4231, test case 2. */
#define HEX "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
#define BASE64 "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="

static bool is_hmac(const char *value, const char *body)
{
    return holds("hmac:X-Signature", "Jefe", (struct proof){ .value = value }, body, 0);
}

Test(proof, hmac_is_hex_or_base64)
{
    const char *body = "what do ya want for nothing?";
    const char *good[] = { HEX, "sha256=" HEX, BASE64, "sha256=" BASE64,
                           "5BDCC146BF60754E6A042426089575C75A003F089D2739839DEC58B964EC3843" };
    const char *bad[] = { NULL, "", "sha256=", "5bdcc146", HEX "00", "sha1=" HEX, "Jefe" };

    for (size_t i = 0; i < COUNT_OF(good); i++)
        cr_expect(is_hmac(good[i], body) && !is_hmac(good[i], "another"), "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(is_hmac(bad[i], body), "value %zu", i);
}

Test(proof, bearer_is_the_whole_secret)
{
    const char *bad[] = { NULL, "", "Bearer ", "Bearer hus", "Bearer hush2", "hush", "Basic hush" };

    cr_expect(holds("bearer", "hush", (struct proof){ .value = "bearer  hush" }, "", 0));
    cr_expect(holds("bearer", "hush", (struct proof){ .value = "Bearer another" }, "", 0));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(holds("bearer", "hush", (struct proof){ .value = bad[i] }, "", 0), "value %zu", i);
}

Test(proof, settings_that_could_not_work_stop_the_start)
{
    static const char *const cases[][2] = {
        { TWO_SECRETS "callback_auth = basic\n", "is not standard, bearer or hmac:HEADER" },
        { TWO_SECRETS "callback_auth = hmac:\n", "is not standard, bearer or hmac:HEADER" },
        { TWO_SECRETS "callback_auth = hmac:A B\n", "is not standard, bearer or hmac:HEADER" },
        { TWO_SECRETS "callback_auth =\n", "is not standard, bearer or hmac:HEADER" },
        { TWO_SECRETS "key_at =\norder_id_at =\n", "could find no order" },
        { TWO_SECRETS "contract = webhook\n", "only the order contract" },
        { SUPPLIER "callback_within = 1h\n", "callback_within needs a callback_secret" },
        { SUPPLIER "callback_secret = in-clear\n", "callback_secret" },
    };
    struct problem problem;

    setenv("OLD_SECRET", "a", 1);
    setenv("NEW_SECRET", "b", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert_null(settings_text_try(cases[i][0], "", &problem), "%s", cases[i][0]);
        cr_expect(strstr(problem.detail, cases[i][1]) != NULL, "%s", problem.detail);
    }
}
