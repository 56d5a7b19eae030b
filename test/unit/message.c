/* What is composed for a supplier, and what is read from its token server. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "action/message.h"
#include "base/memory.h"
#include "task/delivery/body.h"
#include "task/delivery/token_reply.h"
#include "task/traceparent.h"
#include "test/unit/delivery_trial.h"

TestSuite(message, .timeout = 60);

static bool has_line(const struct message *message, const char *line)
{
    for (size_t at = 0; at < message->head.size; at += strlen(message->head.bytes + at) + 1)
        if (strcmp(message->head.bytes + at, line) == 0)
            return true;
    return false;
}

/* A draft cannot have a line break there. This is the guard behind that one. */
Test(message, a_value_stays_text_wherever_it_stands)
{
    struct settings *settings = trial_settings(
        "query_url = http://127.0.0.1/{param.a}/x?id={order_id}&f={{param.a}}\nquery_method = POST\n"
        "query_body = {\"id\": \"{order_id}\", \"in\": {\"a\": \"{param.a}\"}}\nheader.A = {param.a} {no "
        "place}");
    char value[] = "../?\"\\\r\nB: {key}";
    struct action call = { .call = CALL_QUERY, .supplier = settings->catalog.suppliers, .order_id = value };

    params_add(&call.params, "a", value);
    struct message message = message_for_call(&call, &(struct message_parts){ 0 });

#define IN_URL "..%2F%3F%22%5C%0D%0AB%3A%20%7Bkey%7D"
#define IN_JSON "\"../?\\\"\\\\\\r\\nB: {key}\""
    cr_expect_str_eq(message.url.bytes, "http://127.0.0.1/" IN_URL "/x?id=" IN_URL "&f={" IN_URL "}");
    cr_expect(has_line(&message, "A: ../?\"\\%0D%0AB: {key} {no place}"));
    cr_expect_str_eq(message.body.at, "{\"id\": " IN_JSON ", \"in\": {\"a\": " IN_JSON "}}");
    message_free(&message);
    params_free(&call.params);
    settings_free(settings);
}

Test(message, a_precheck_elsewhere_gets_no_login)
{
    static const char *const prechecks[] = { "http://127.0.0.1/wanted", "http://127.0.0.1:81/",
                                             "http://127.0.0.11/" };

    for (size_t i = 0; i < COUNT_OF(prechecks); i++) {
        char *text = string_format("basic_user = me\nprecheck_url = %s", prechecks[i]);
        struct settings *settings = trial_settings(text);
        struct action call = { .call = CALL_PRECHECK, .supplier = settings->catalog.suppliers };
        struct message message = message_for_call(&call, &(struct message_parts){ 0 });

        cr_expect_eq(has_line(&message, "Authorization: Basic bWU6"), i == 0, "%s", prechecks[i]);
        message_free(&message);
        settings_free(settings);
        free(text);
    }
}

#define FORM "content_type = " FORM_TYPE "; charset=utf-8\n"

Test(message, a_body_is_the_payload_with_its_key_and_in_its_type)
{
    static const char *const cases[][3] = {
        { "key_in_body = /a/1", "{ \"a\":[1.10,  {\"b\":2} ] }", "{ \"a\":[1.10,  \"K\" ] }" },
        { "key_in_body = /a~1b", "{\"a\\/b\":null}", "{\"a\\/b\":\"K\"}" },
        { "key_in_body = /a", "{\"b\":1}", NULL },
        { "key_in_body = /a/b", "{\"a\":{\"b\":1},\"\\u0061\":{}}", NULL },
        { "key_in_body = /a", "", NULL },
        { FORM, "{\"a[b]\":\"c &=+é\",\"n\":1.10,\"z\":null,\"t\":true}",
          "a%5Bb%5D=c+%26%3D%2B%C3%A9&n=1.10&t=true" },
        { FORM, "{}", "" },
        { FORM, "\"a=\\u0062\"", "a=b" },
        { FORM, "{\"a\":[]}", NULL },
        { FORM, "[1]", NULL },
        { FORM "key_in_body = /k", "{\"k\":0,\"a\":1}", "k=K&a=1" },
        { "content_type = text/xml", "{\"a\":1}", NULL },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct settings *settings = trial_settings(cases[i][0]);
        const struct supplier *supplier = settings->catalog.suppliers;
        struct span payload = span_of(cases[i][1]);
        struct buffer scratch = { 0 };
        bool fits = body_fits_type(supplier, payload) && body_has_place_for_key(supplier, payload);

        cr_expect_eq(fits, cases[i][2] != NULL, "%s", cases[i][1]);
        cr_expect(!fits || span_is(body_of(supplier, payload, "K", &scratch), cases[i][2]), "%s",
                  scratch.bytes);
        buffer_free(&scratch);
        settings_free(settings);
    }
}

Test(message, a_token_must_fit_a_header_and_its_life_has_bounds)
{
    static const struct {
        const char *body;
        usec life; /* 0 for no token */
    } cases[] = {
        { "{\"access_token\":\"t\",\"expires_in\":600}", 10 * MINUTE },
        { "{\"access_token\":\"t\",\"expires_in\":\"600\"}", 10 * MINUTE },
        { "{\"access_token\":\"t\",\"expires_in\":0}", SECOND },
        { "{\"access_token\":\"t\",\"expires_in\":31536000}", DAY },
        { "{\"access_token\":\"t\"}", HOUR },
        { "{\"access_token\":\"t\\r\\nHost: b\"}", 0 },
        { "{\"access_token\":\"\"}", 0 },
        { "{\"access_token\":1}", 0 },
        { "access_token=t", 0 },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct token_reply reply =
            token_reply_of(&(struct observation){ .status = 200, .output = span_of(cases[i].body) });

        cr_expect(reply.life == cases[i].life && (reply.token != NULL) == (reply.life > 0), "%s",
                  cases[i].body);
        free(reply.token);
    }
}

#define IDS "-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-"

Test(message, only_a_well_formed_traceparent_is_handed_on)
{
    static const char *const bad[] = {
        "",
        "00" IDS "0",
        "00" IDS "01-x",
        "ff" IDS "01",
        "0A" IDS "01",
        "01" IDS "01x",
        "01" IDS "01-\r\nA: b",
        "00-00000000000000000000000000000000-b7ad6b7169203331-01",
        "00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01",
    };

    cr_expect(traceparent_checked("00" IDS "00") && traceparent_checked("01" IDS "01-more"));
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_null(traceparent_checked(bad[i]), "%s", bad[i]);
}
