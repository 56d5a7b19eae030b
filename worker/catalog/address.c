#include "catalog/address.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { BITS = 128, MAPPED_BITS = 96, MAPPED_SIZE = MAPPED_BITS / 8 };

/* clang-format off */
#define V4(a, b, c, d, bits) { { { [10] = 0xFF, 0xFF, a, b, c, d } }, MAPPED_BITS + (bits) }
#define V6(a, b, bits) { { { (a) >> 8, (a) & 0xFF, (b) >> 8, (b) & 0xFF } }, bits }

static const struct network all_of_v4 = V4(0, 0, 0, 0, 0), loopback_v4 = V4(127, 0, 0, 0, 8),
                            loopback_v6 = { { { [15] = 1 } }, BITS }, global_v6 = V6(0x2000, 0, 3),
                            nat64 = V6(0x64, 0xFF9B, MAPPED_BITS);

/* From IANA's registries of special-purpose addresses. */
static const struct network special[] = {
    V4(0, 0, 0, 0, 8),        /* this host */
    V4(10, 0, 0, 0, 8),       V4(172, 16, 0, 0, 12), V4(192, 168, 0, 0, 16), /* private */
    V4(100, 64, 0, 0, 10),    /* a carrier's NAT */
    V4(127, 0, 0, 0, 8),      /* loopback */
    V4(169, 254, 0, 0, 16),   /* link-local, with most clouds' metadata */
    V4(168, 63, 129, 16, 32), /* not IANA's: the host of a machine in Azure */
    V4(192, 0, 0, 0, 24),     V6(0x2001, 0, 23),  /* protocols' own, Teredo among them */
    V4(192, 88, 99, 0, 24),   V6(0x2002, 0, 16),  /* 6to4 */
    V4(198, 18, 0, 0, 15),    /* benchmarks */
    V4(192, 0, 2, 0, 24),     V4(198, 51, 100, 0, 24), V4(203, 0, 113, 0, 24), /* documentation */
    V6(0x2001, 0xDB8, 32),    V6(0x3FFF, 0, 20),
    V4(224, 0, 0, 0, 3),      /* multicast, reserved and broadcast */
};
/* clang-format on */

static bool is_within(const struct address *address, const struct network *network)
{
    size_t whole = network->bits / 8;
    unsigned rest = network->bits % 8;

    return memcmp(address->bytes, network->start.bytes, whole) == 0 &&
           (rest == 0 || (address->bytes[whole] ^ network->start.bytes[whole]) >> (8 - rest) == 0);
}

static struct address mapped(const void *four_bytes)
{
    struct address address = all_of_v4.start;

    memcpy(address.bytes + MAPPED_SIZE, four_bytes, 4);
    return address;
}

bool address_parse(struct span text, struct address *address)
{
    bool bracketed = text.size >= 2 && text.at[0] == '[' && text.at[text.size - 1] == ']';
    char *digits = span_copy(bracketed ? (struct span){ text.at + 1, text.size - 2 } : text);

    *address = all_of_v4.start;

    bool valid = inet_pton(AF_INET, digits, address->bytes + MAPPED_SIZE) == 1 ||
                 inet_pton(AF_INET6, digits, address->bytes) == 1;
    free(digits);
    return valid;
}

struct address address_of_socket(const struct sockaddr *socket)
{
    struct address address;

    if (socket->sa_family == AF_INET)
        return mapped((const char *)socket + offsetof(struct sockaddr_in, sin_addr));
    memcpy(&address, (const char *)socket + offsetof(struct sockaddr_in6, sin6_addr), sizeof address);
    return address;
}

bool address_is_loopback(const struct address *address)
{
    return is_within(address, &loopback_v4) || is_within(address, &loopback_v6);
}

static bool is_special(const struct address *address)
{
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (is_within(address, &special[i]))
            return true;
    return false;
}

/* RFC 5214: a tunnel to the IPv4 address in its last bytes. */
static bool is_isatap(const struct address *address)
{
    return (address->bytes[8] & ~3) == 0 && memcmp(address->bytes + 9, "\0\x5E\xFE", 3) == 0;
}

bool address_is_public(const struct address *address)
{
    struct address embedded = mapped(address->bytes + MAPPED_SIZE);

    if (is_within(address, &all_of_v4) || is_within(address, &nat64))
        return !is_special(&embedded);
    return is_within(address, &global_v6) && !is_special(address) &&
           !(is_isatap(address) && is_special(&embedded));
}

bool network_parse(const char *text, struct network *network)
{
    struct span length = span_of(text), start = span_cut(&length, '/');
    unsigned skipped = memchr(start.at, ':', start.size) == NULL ? MAPPED_BITS : 0;

    if (length.at != NULL &&
        (length.size == 0 || length.size > 3 || strspn(length.at, "0123456789") != length.size))
        return false;
    network->bits = length.at != NULL ? skipped + (unsigned)strtoul(length.at, NULL, 10) : BITS;
    return network->bits <= BITS && address_parse(start, &network->start);
}

/* A range of IPv6 such as ::/0 is not meant to take in all of IPv4. */
static bool is_listed(const struct networks *networks, const struct address *address)
{
    for (const struct network *network = networks->items; network < networks->items + networks->count;
         network++)
        if (is_within(address, network) && (network->bits >= MAPPED_BITS || !is_within(address, &all_of_v4)))
            return true;
    return false;
}

bool guard_allows(const struct guard *guard, const struct address *address, bool is_https)
{
    if (guard->loopback_only)
        return address_is_loopback(address);
    return (guard->networks.count > 0 && is_listed(&guard->networks, address)) ||
           (is_https && address_is_public(address));
}
