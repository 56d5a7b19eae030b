#include <criterion/criterion.h>
#include <string.h>

#include "api/query.h"
#include "api/uri.h"
#include "base/memory.h"
#include "base/percent.h"

TestSuite(target, .timeout = 60);

enum { EVERY_PARAMETER = PARAMETERS_TENANT | PARAMETERS_WHEN_FULL | PARAMETERS_FILTER };

static struct query parsed(const char *text)
{
    struct query query;
    struct problem problem;

    cr_assert(query_parse(&query, span_of(text), EVERY_PARAMETER, &problem), "%s: %s", text, problem.detail);
    return query;
}

Test(target, a_pattern_matches_whole_segments)
{
    static const struct {
        const char *path, *pattern, *segment;
    } cases[] = {
        { "/tasks/a", "/tasks/{id}", "a" },
        { "/tasks/a%2Fb/cancel", "/tasks/{id}/cancel", "a%2Fb" },
        { "/tasks/cancel", "/tasks/{id}", "cancel" },
        { "/tasks/", "/tasks/{id}", NULL },
        { "/tasks//cancel", "/tasks/{id}/cancel", NULL },
        { "/tasks/a/b", "/tasks/{id}", NULL },
        { "//tasks/a", "/tasks/{id}", NULL },
        { "/tasks%00x", "/tasks", NULL },
        { "/task", "/tasks", NULL },
        { "", "/", NULL },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct span segment;
        bool matches = uri_matches(span_of(cases[i].path), cases[i].pattern, &segment);

        cr_assert(cases[i].segment ? matches && span_is(segment, cases[i].segment) : !matches, "%s",
                  cases[i].path);
    }
}

Test(target, every_byte_survives_encoding)
{
    struct buffer encoded = { 0 }, decoded = { 0 };
    char bytes[256] = "";

    for (int i = 1; i < 256; i++)
        bytes[i - 1] = (char)i;
    percent_encode(&encoded, bytes, fits_url);
    cr_assert_null(strpbrk(encoded.bytes, " /?#&+\r\n\x7f\xff"));
    cr_assert(percent_decode(&decoded, buffer_span(&encoded), true));
    cr_assert_str_eq(decoded.bytes, bytes);
    cr_assert_not(percent_decode(&decoded, span_of("a%4"), false));
    cr_assert_not(percent_decode(&decoded, span_of("%zz"), false));
    buffer_free(&encoded);
    buffer_free(&decoded);
}

Test(target, reads_every_parameter)
{
    struct query query =
        parsed("state=unknown&kind=deliver&to=acme&order_id=A+1%2B&&reason=http_503&limit=1000&"
               "needs_person=true&since=1970-01-01T02:00:01+02:00&tenant=shop&when_full=queue&");

    cr_assert_str_eq(query.filter.state, "Unknown");
    cr_assert_str_eq(query.filter.kind, "deliver");
    cr_assert_str_eq(query.filter.target, "acme");
    cr_assert_str_eq(query.filter.order_id, "A 1+");
    cr_assert_str_eq(query.filter.reason, "http_503");
    cr_assert_str_eq(query.tenant, "shop");
    cr_assert_eq(query.filter.limit, 1000);
    cr_assert_eq(query.filter.since, SECOND);
    cr_assert(query.filter.needs_person && query.queue_when_full);
    query_free(&query);
}

Test(target, labels_become_one_object)
{
    struct query query = parsed("label=a:1&label=url%3Ahttp%3A//x&label=k%3As:%22&label=empty:");

    cr_assert_str_eq(query.filter.labels,
                     "{\"a\":\"1\",\"url\":\"http://x\",\"k:s\":\"\\\"\",\"empty\":\"\"}");
    query_free(&query);
}

Test(target, a_cursor_leads_back_to_its_task)
{
    struct buffer text = { 0 };

    buffer_add_string(&text, "cursor=");
    cursor_write(&text, 1800000000123456, "a:b &é~retry");
    cursor_add_tenant(&text, "a.b");
    struct query query = parsed(text.bytes);
    cr_assert_eq(query.filter.before_created_at, 1800000000123456);
    cr_assert_str_eq(query.filter.before_id, "a:b &é~retry");
    cr_assert_str_eq(query.filter.before_tenant, "a.b");
    query_free(&query);
    buffer_free(&text);
}

Test(target, a_bad_query_is_refused_by_name)
{
    static const char *const cases[][2] = {
        { "status=Queued", "\"status\"" },
        { "state=Done", "Queued, Running" },
        { "state=", "no value" },
        { "to", "no value" },
        { "to=a&to=b", "twice" },
        { "to=%00", "UTF-8" },
        { "to=%ff", "UTF-8" },
        { "to=100%", "percent" },
        { "kind=order", "deliver" },
        { "limit=0", "1 to 1000" },
        { "limit=1001", "1 to 1000" },
        { "limit=99999999999999999999999", "1 to 1000" },
        { "since=yesterday", "RFC 3339" },
        { "label=plain", "KEY:VALUE" },
        { "label=a:1&label=a:2", "different keys" },
        { "needs_person=false", "true" },
        { "when_full=wait", "queue" },
        { "cursor=abc", "earlier page" },
        { "cursor=313a00", "earlier page" },
        { "cursor=3131", "earlier page" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct query query;
        struct problem problem;

        cr_assert_not(query_parse(&query, span_of(cases[i][0]), EVERY_PARAMETER, &problem), "%s",
                      cases[i][0]);
        cr_assert(problem.status == 400 && strstr(problem.detail, cases[i][1]), "%s", problem.detail);
        query_free(&query);
    }
}

Test(target, reads_the_wait_among_other_preferences)
{
    static const struct {
        const char *header;
        usec wait;
    } cases[] = {
        { "wait=5", 5 * SECOND },
        { "respond-async, Wait = \"7\"; x=1", 7 * SECOND },
        { "wait=0.5", 500 * MILLISECOND },
        { "wait=3600", MINUTE },
        { "wait=-1", 0 },
        { "wait", 0 },
        { "await=5", 0 },
        { NULL, 0 },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_assert_eq(prefer_wait(span_of(cases[i].header)), cases[i].wait, "case %zu", i);
}
