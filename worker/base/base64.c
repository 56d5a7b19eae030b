#include "base/base64.h"

#include <openssl/evp.h>
#include <sys/param.h>

enum { GROUPS_AT_ONCE = 16 };

void base64_add(struct buffer *out, struct span bytes)
{
    while (bytes.size > 0) {
        unsigned char digits[4 * GROUPS_AT_ONCE + 1];
        size_t size = MIN(bytes.size, (size_t)3 * GROUPS_AT_ONCE);

        buffer_add(out, digits, (size_t)EVP_EncodeBlock(digits, (const unsigned char *)bytes.at, (int)size));
        bytes = span_after(bytes, size);
    }
}
