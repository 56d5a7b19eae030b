/* The address guard, with no socket. */
#include "catalog/address.h"

#include <criterion/criterion.h>
#include <netinet/in.h>

#include "base/memory.h"
#include "settings/endpoint.h"
#include "test/unit/settings_text.h"

TestSuite(address, .timeout = 60);

static bool allows(const struct guard *guard, const char *text, bool is_https)
{
    struct address address;

    cr_assert(address_parse(span_of(text), &address), "%s", text);
    return guard_allows(guard, &address, is_https);
}

Test(address, only_public_unicast_is_allowed_and_only_by_https)
{
    /* clang-format off */
    static const char *const forbidden[] = {
        "0.0.0.0", "0.255.255.255", "10.0.0.0", "10.255.255.255", "100.64.0.0", "100.127.255.255", "127.0.0.1",
        "127.255.255.255", "168.63.129.16", "169.254.0.0", "169.254.169.254", "172.16.0.0", "172.31.255.255",
        "192.0.0.192", "192.0.2.1", "192.88.99.1", "192.168.0.0", "192.168.255.255", "198.18.0.0", "198.19.255.255",
        "198.51.100.1", "203.0.113.1", "224.0.0.1", "239.255.255.255", "240.0.0.0", "255.255.255.255",
        "::", "::1", "[::1]", "fe80::1", "fec0::1", "fc00::1", "fd00:ec2::254", "ff02::1", "100::1", "2001:db8::1",
        "3fff::1", "5f00::1", "2001:1ff::1",
        /* IPv4 within IPv6: mapped, compatible, translated, NAT64, 6to4, Teredo and ISATAP */
        "::ffff:127.0.0.1", "::ffff:a9fe:a9fe", "::10.0.0.1", "::8.8.8.8", "::ffff:0:10.0.0.1", "64:ff9b::10.0.0.1",
        "64:ff9b::7f00:1", "64:ff9b:1::8.8.8.8", "2002:a00:1::", "2001:0:808:808::f5ff:fffe", "2600::5efe:10.0.0.1",
        "2600::200:5efe:192.168.0.1",
    };
    static const char *const public[] = {
        "1.0.0.0", "9.255.255.255", "11.0.0.0", "100.63.255.255", "100.128.0.0", "126.255.255.255", "128.0.0.0",
        "169.253.255.255", "169.255.0.0", "172.15.255.255", "172.32.0.0", "192.0.1.0", "192.167.255.255",
        "192.169.0.0", "198.17.255.255", "198.20.0.0", "223.255.255.255", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8",
        "2001:200::1", "[2606:4700::1111]", "2a00::a00:1",
    };
    /* clang-format on */
    const struct guard usual = { 0 }, without_tenants = { .loopback_only = true };

    for (size_t i = 0; i < COUNT_OF(forbidden); i++)
        cr_expect_not(allows(&usual, forbidden[i], true), "%s", forbidden[i]);
    for (size_t i = 0; i < COUNT_OF(public); i++) {
        cr_expect(allows(&usual, public[i], true), "%s", public[i]);
        cr_expect_not(allows(&usual, public[i], false), "%s", public[i]);
        cr_expect_not(allows(&without_tenants, public[i], true), "%s", public[i]);
    }
    cr_expect(allows(&without_tenants, "127.1.2.3", false) && allows(&without_tenants, "::1", false));
    cr_expect_not(allows(&without_tenants, "10.0.0.1", true));
}

Test(address, a_network_allows_its_own_addresses_and_no_more)
{
    static const struct {
        const char *network, *inside, *outside;
    } cases[] = {
        { "10.2.0.0/15", "10.3.255.255", "10.4.0.0" },
        { "10.2.3.4/8", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1" },
        { "127.0.0.1", "127.0.0.1", "127.0.0.2" },
        { "0.0.0.0/0", "192.168.0.1", "::1" },
        { "fd00::/8", "fdff::1", "fc00::1" },
        { "::/0", "fe80::1", "127.0.0.1" },
    };
    static const char *const bad[] = { "",       "/8",   "10.0.0.0/",   "10.0.0.0/33",
                                       "::/129", "10/8", "10.0.0.0/-1", "lan/8" };
    struct network network;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct guard guard = { .networks = { &network, 1 } };

        cr_assert(network_parse(cases[i].network, &network));
        cr_expect(allows(&guard, cases[i].inside, false), "%s", cases[i].inside);
        cr_expect_not(allows(&guard, cases[i].outside, true), "%s", cases[i].outside);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(network_parse(bad[i], &network), "%s", bad[i]);
}

Test(address, a_socket_address_is_judged_as_its_text_is)
{
    struct sockaddr_in four = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(0x0A000001) };
    struct sockaddr_in6 six = { .sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
    struct address parsed, dialled = address_of_socket((struct sockaddr *)&four);

    address_parse(span_of("10.0.0.1"), &parsed);
    cr_expect_arr_eq(&parsed, &dialled, sizeof parsed);
    dialled = address_of_socket((struct sockaddr *)&six);
    cr_expect(address_is_loopback(&dialled));
}

Test(address, a_literal_in_a_url_is_refused_however_it_is_spelt)
{
    static const struct {
        const char *url;
        bool allowed;
    } cases[] = {
        { "https://10.0.0.1/", false },      { "https://0x0a.1/", false },
        { "https://167772161/", false },     { "https://012.0.0.1:8443/", false },
        { "HTTPS://[::ffff:a00:1]", false }, { "https://[fe80::1%25eth0]/", false },
        { "http://8.8.8.8/", false },        { "https://8.8.8.8/", true },
        { "http://192.168.7.1/", true },     { "https://shop.example/", true },
    };
    struct problem problem;

    setenv("TOKEN", "a-token-that-is-long-enough", true);

    struct settings *settings = settings_text_try(
        "[server]\nendpoint_networks = 192.168.7.0/24 fd00::/8\n[tenant.a]\ntoken = env:TOKEN", "", &problem);
    cr_assert_not_null(settings, "%s", problem.detail);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct endpoint_settings endpoint;
        char *body = string_format("{\"url\": \"%s\"}", cases[i].url);
        bool valid = endpoint_settings_read(&endpoint, &settings->catalog, span_of(body), &problem);

        cr_expect(valid == cases[i].allowed && (valid || strstr(problem.detail, "cannot be at the address")),
                  "%s", body);
        endpoint_settings_free(&endpoint);
        free(body);
    }
    settings_free(settings);
}
