/* test/fuzz/fuzz.h - each NAME.c here is a libFuzzer target that starts from the files in seeds/NAME.
 * It asserts what must hold for any input. `make fuzz` runs them all under ASan and UBSan. */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static void fuzz(struct span input);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz((struct span){ (const char *)bytes, size });
    return 0;
}

static inline bool same_bytes(struct span one, struct span other)
{
    return one.size == other.size && (one.size == 0 || memcmp(one.at, other.at, one.size) == 0);
}
