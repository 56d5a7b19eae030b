#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/delivery/quote.h"
#include "test/unit/settings_text.h"

TestSuite(quote, .timeout = 60);

#define SUPPLIER "[supplier.s]\nurl = https://s.example/\n"

static void expect_quote_with(const char *text, const char *secret, const char *words, size_t shortest,
                              const char *expected)
{
    setenv("SECRET", secret, true);

    struct settings *settings = settings_text_load(text);
    char *quote = quote_supplier(settings->catalog.suppliers, NULL, span_of(words), shortest);

    cr_expect_str_eq(quote, expected, "%s: \"%.200s\" became \"%s\"", secret, words, quote);
    free(quote);
    settings_free(settings);
}

static void expect_quote(const char *url, const char *words, size_t shortest, const char *expected)
{
    expect_quote_with(SUPPLIER "precheck_url = env:SECRET\n", url, words, shortest, expected);
}

Test(quote, each_field_of_a_secret_header_is_blanked)
{
    static const char *const cases[][3] = {
        { "Token token=hunter2hunter2xyz", "bad key hunter2hunter2xyz", "bad key [secret]" },
        { "a=first-value; c=second-value", "first-value, second-value", "[secret], [secret]" },
        { "session=abc; theme=dark", "no session=abc in the dark", "no [secret] in the dark" },
        { "Sig id=\"quoted-value\",key='another-one'", "quoted-value another-one", "[secret] [secret]" },
        { "Token token=ab+cd+ef+gh==", "no ab+cd+ef+gh", "no [secret]" },
        { "account7:opensesame", "opensesame?", "[secret]?" },
        { "id=1&key=opensesame", "opensesame?", "[secret]?" },
        { "sid=s%3Aopensesame", "opensesame?", "[secret]?" },
        { "Basic YW5uOm9wZW5zZXNhbWU=", "ann has no opensesame", "ann has no [secret]" },
        { "whsec_b3BlbnNlc2FtZQ==", "b3BlbnNlc2FtZQ==?", "[secret]?" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_quote_with(SUPPLIER "header.Authorization = env:SECRET\n", cases[i][0], cases[i][1], 1,
                          cases[i][2]);
}

#define AT "https://s.example"

Test(quote, each_secret_part_of_a_url_is_blanked)
{
    static const char *const cases[][3] = {
        { AT "/v1/orders?api_key=abc&k={key}", "no /v1/orders?api_key=abc&k=7",
          "no /v1/orders?api_key=[secret]&k=7" },
        { AT "?sig=0123456789&v=2", "0123456789 is 2 days old: sig=0123456789&v=2",
          "[secret] is 2 days old: sig=[secret]&[secret]" },
        { AT "/hooks/T012/B034/opensesame", "/hooks/T012/B034/opensesame",
          "/hooks/[secret]/[secret]/[secret]" },
        { AT "/bot123456:AAbbCC00/send", "bad token AAbbCC00", "bad token [secret]" },
        { AT "/o/tok12345{order_id}.json", "/o/tok123457.json", "/o/[secret]7.json" },
        { AT "/?c2VjcmV0MQ==", "?c2VjcmV0MQ%3D%3D", "?[secret]" },
        { AT "/?auth=Bearer%20abcd1234", "abcd1234, Bearer+abcd1234", "[secret], [secret]" },
        { AT "/?key=0123456789abcdefghijklmnop", "?key=0123456789abcdefgh...", "?key=[secret]..." },
        { AT "/?login=%22abcd1234%22", "no abcd1234", "no [secret]" },
        { AT "/?token=50%off-all", "%50%off-all", "%[secret]" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_quote(cases[i][0], cases[i][1], 1, cases[i][2]);
}

Test(quote, a_secret_is_found_however_it_is_escaped)
{
    static const char *const echoes[] = {
        "a%2Fb%2B%26%C3%A9%F0%9F%94%91Z",
        "a%2fb%2b%26%c3%a9%f0%9f%94%91z",
        "a%252Fb%252B%2526%25C3%25A9%25F0%259F%2594%2591Z",
        "a/b+&é🔑Z",
        "a/b &é🔑Z",
        "a\\/b\\u002B\\u0026\\u00e9\\ud83d\\udd11Z",
        "a\\\\\\/b+\\\\u0026é🔑Z",
        "a/b+&\\xc3\\xa9\\xf0\\x9f\\x94\\x91Z",
        "a&#x2F;b&#43;&amp;&#233;&#x1F511;Z",
        "a\\u0026#47;b+\\u0026amp;é🔑Z",
    };

    for (size_t i = 0; i < COUNT_OF(echoes); i++) {
        char *words = string_format("%%20&lt;%s\\n%%", echoes[i]);

        expect_quote(AT "/?token=a%2Fb%2B%26%C3%A9%F0%9F%94%91Z", words, 1, "%20&lt;[secret]\\n%");
        free(words);
    }
}

Test(quote, a_reference_loses_tokens_but_no_ordinary_words)
{
    const char *url = AT "/purchases/tok12345?expand=customer&password=opensesame";

    expect_quote(url, "purchases/customer_7", 8, "purchases/customer_7");
    expect_quote(url, "tok12345/7?password=opensesame", 8, "[secret]/7?password=[secret]");
}

Test(quote, a_url_written_in_clear_is_no_secret)
{
    struct settings *settings = settings_text_load("[supplier.s]\nurl = " AT "/shop12345\n");
    char *quote = quote_supplier(settings->catalog.suppliers, NULL, span_of("no shop12345"), 1);

    cr_expect_str_eq(quote, "no shop12345");
    free(quote);
    settings_free(settings);
}
