#include <criterion/criterion.h>

#include "action/signature.h"

TestSuite(signature, .timeout = 60);

/* The test vector of the Standard Webhooks libraries. */
#define SECRET "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
#define SIGNED " v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="

/* The same message under the key "a b!", and under the key "not-base64". */
#define SIGNED_SHORT " v1,acUSBe5cSNE+9dXz7a0oW8CcGF6Cs5WXGUSEUZ7Ge6Y="
#define SIGNED_RAW " v1,BlZmrGUhjMy+zp5NMegCJKA07i6jRoqpFOKuzUW4lQE="

static void check(const char *secrets, const char *expected)
{
    struct buffer out = { 0 };

    signature_add(&out, secrets, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330,
                  span_of("{\"test\": 2432232314}"));
    cr_expect_str_eq(out.bytes, expected, "%s gave%s", secrets, out.bytes);
    buffer_free(&out);
}

Test(signature, matches_the_test_vector)
{
    check("whsec_" SECRET, SIGNED);
    check(SECRET, SIGNED);
}

Test(signature, takes_secrets_as_people_write_them)
{
    check("whsec_YSBiIQ==", SIGNED_SHORT);
    check("whsec_YSBiIQ", SIGNED_SHORT);
    check("not-base64", SIGNED_RAW);
    check("whsec_YSBiIQ==  whsec_" SECRET, SIGNED_SHORT SIGNED);
}
