/* catalog/address.h - the address guard: where a daemon may connect for an endpoint. Pure. */
#pragma once

#include "base/text.h"

struct sockaddr;

/* An IPv4 address is kept in its mapped form, so the two spellings are one address. */
struct address {
    unsigned char bytes[16];
};

struct network {
    struct address start;
    unsigned bits; /* of the 128 */
};

struct networks {
    struct network *items;
    size_t count;
};

/* False for a name. An IPv6 address may be in brackets. */
bool address_parse(struct span text, struct address *address);
struct address address_of_socket(const struct sockaddr *socket);

bool address_is_loopback(const struct address *address);

/* Whether it is a unicast address of the open internet, and so is any IPv4 address that it stands for. */
bool address_is_public(const struct address *address);

/* "10.0.0.0/8", "fd00::/8", or a single address. */
bool network_parse(const char *text, struct network *network);

struct guard {
    bool loopback_only;       /* for a daemon without tenants */
    struct networks networks; /* the setting `endpoint_networks` */
};

bool guard_allows(const struct guard *guard, const struct address *address, bool is_https);
