#include "catalog/seal.h"

#include <criterion/criterion.h>

TestSuite(seal, .timeout = 60);

Test(seal, a_value_opens_only_whole_for_its_endpoint_and_under_its_key)
{
    struct secret *keys[] = { secret_holding("the new key, long enough"),
                              secret_holding("the old key, long enough") };
    struct secrets old = { keys + 1, 1 }, new = { keys, 1 }, both = { keys, 2 };
    struct seal seal = { &old, "shop", "a" };

    for (struct span clear = { "abcd", 1 }; clear.size <= 4; clear.size++) {
        char *sealed = seal_close(&seal, clear), *again = seal_close(&seal, clear);
        struct span text = span_of(sealed);
        char *opened = seal_open(&(struct seal){ &both, "shop", "a" }, text);

        cr_assert(opened != NULL && span_is(clear, opened));
        cr_expect_str_neq(sealed, again);
        cr_expect(seal_is_current(&seal, text) &&
                  !seal_is_current(&(struct seal){ &both, "shop", "a" }, text));
        cr_expect_null(seal_open(&(struct seal){ &new, "shop", "a" }, text));
        cr_expect_null(seal_open(&(struct seal){ &old, "other", "a" }, text));
        cr_expect_null(seal_open(&(struct seal){ &old, "shop", "b" }, text));
        for (size_t at = 0; at < text.size - 4; at++) {
            char kept = sealed[at];

            cr_expect_null(seal_open(&seal, (struct span){ sealed, at }));
            sealed[at] = kept == 'A' ? 'B' : 'A';
            cr_expect_null(seal_open(&seal, text));
            sealed[at] = kept;
        }
        seal_forget(opened);
        free(sealed);
        free(again);
    }
    secret_free(keys[0]);
    secret_free(keys[1]);
}
