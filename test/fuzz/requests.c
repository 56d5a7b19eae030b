/* Any bytes as what goes into a request. The input is a letter that picks the part, a line, and the rest:
 *
 *     t   a template, and a value for all its placeholders
 *     k   key_in_body, and a payload
 *     f   nothing, and the payload of a form
 *     o   nothing, and a token server's reply
 *     a   a range of addresses, and an address to connect to
 *     p   nothing, and a traceparent */
#include "test/fuzz/fuzz.h"

#include "base/json.h"
#include "base/percent.h"
#include "base/utf8.h"
#include "catalog/address.h"
#include "catalog/template.h"
#include "task/delivery/body.h"
#include "task/delivery/filling.h"
#include "task/delivery/token_reply.h"
#include "task/traceparent.h"

#define KEY "00112233445566778899aabbccddeeff"

static struct problem problem;

static size_t count_of(const char *text, const char *marks)
{
    size_t count = 0;

    for (; *text != '\0'; text++)
        count += strchr(marks, *text) != NULL;
    return count;
}

static char *filled(const char *template, const struct action *call, enum escaping escaping)
{
    struct buffer out = { 0 };

    fill_template(&out, template, call, escaping);
    return buffer_take(&out);
}

static uint32_t values_in(const char *text)
{
    struct json *root = json_parse(span_of(text), JSON_MAX_DEPTH, &problem);
    uint32_t values = root != NULL ? root->extent : 0;

    free(root);
    return values;
}

/* No value adds to the structure of a URL, a head or a JSON text. */
static void check_template(const char *template, char *value)
{
    struct action call = { .key = KEY, .order_id = value, .reference = value };
    size_t size = 0;

    for (struct span rest = span_of(template), name; rest.at != NULL;) {
        size += template_cut(&rest, &name).size;
        size += name.at != NULL ? name.size + 2 : 0;
    }
    assert(size == strlen(template));

    params_add(&call.params, "a", value);
    char *url = filled(template, &call, FOR_URL), *header = filled(template, &call, FOR_HEADER);
    char *json = filled(template, &call, FOR_JSON_STRING);

    assert(count_of(url, "/?#&=@:; \\\r\n") == count_of(template, "/?#&=@:; \\\r\n"));
    assert(count_of(header, "\r\n") == count_of(template, "\r\n"));
    assert(values_in(template) == 0 || values_in(json) == values_in(template));
    params_free(&call.params);
    free(url);
    free(header);
    free(json);
}

/* The key is where the pointer says, and no other byte has changed. */
static void check_key_in_body(char *pointer, const struct json *payload)
{
    struct supplier supplier = { .key_in_body = pointer };
    struct buffer scratch = { 0 };
    struct span body = body_of(&supplier, payload->raw, KEY, &scratch);
    struct json *sent = json_parse(body, JSON_MAX_DEPTH, &problem);

    if (body_has_place_for_key(&supplier, payload->raw)) {
        struct span old = json_pointer(payload, pointer)->raw;
        size_t before = (size_t)(old.at - payload->raw.at);

        assert(json_is_text(json_pointer(sent, pointer), KEY));
        assert(memcmp(body.at, payload->raw.at, before) == 0);
        assert(same_bytes(span_after(body, before + strlen(KEY) + 2),
                          span_after(payload->raw, before + old.size)));
    } else {
        assert(same_bytes(body, payload->raw));
    }
    free(sent);
    buffer_free(&scratch);
}

static void check_field(struct span encoded, struct span raw)
{
    struct buffer got = { 0 }, wanted = { 0 };

    assert(encoded.at != NULL && percent_decode(&got, encoded, true));
    if (raw.at[0] == '"')
        json_decode(&wanted, raw);
    else
        buffer_add_span(&wanted, raw);
    assert(same_bytes(buffer_span(&got), buffer_span(&wanted)));
    buffer_free(&got);
    buffer_free(&wanted);
}

/* A form decodes to the members that it was made of. */
static void check_form(const struct json *payload)
{
    struct supplier supplier = { .body_format = BODY_FORM };
    struct buffer scratch = { 0 };
    struct span rest = body_of(&supplier, payload->raw, KEY, &scratch);

    if (payload->type == JSON_OBJECT && body_fits_type(&supplier, payload->raw)) {
        JSON_EACH (member, payload) {
            if (member->type == JSON_NULL)
                continue;

            struct span value = span_cut(&rest, '&');
            check_field(span_cut(&value, '='), member->name);
            check_field(value, member->raw);
        }
        assert(rest.size == 0);
    }
    buffer_free(&scratch);
}

static void check_token_reply(struct span body)
{
    struct token_reply reply = token_reply_of(&(struct observation){ .status = 200, .output = body });

    assert(reply.token == NULL || (!utf8_has_control(span_of(reply.token)) && *reply.token > ' ' &&
                                   reply.life >= SECOND && reply.life <= DAY));
    free(reply.token);
}

static void check_traceparent(const char *text)
{
    assert(traceparent_checked(text) == NULL ||
           (strlen(text) >= 55 && strlen(text) <= TRACEPARENT_MAX_SIZE && !utf8_has_control(span_of(text))));
}

/* Written apart from the guard's table, for the addresses that matter most. */
static bool is_private(const unsigned char bytes[16])
{
    const unsigned char *v4 = bytes + 12;

    if (memcmp(bytes, "\0\0\0\0\0\0\0\0\0\0\xFF\xFF", 12) != 0 &&
        memcmp(bytes, "\0\x64\xFF\x9B\0\0\0\0\0\0\0\0", 12) != 0)
        return bytes[0] < 0x20 || bytes[0] > 0x3F;
    return v4[0] == 0 || v4[0] == 10 || v4[0] == 127 || v4[0] >= 224 || (v4[0] == 169 && v4[1] == 254) ||
           (v4[0] == 172 && v4[1] / 16 == 1) || (v4[0] == 192 && v4[1] == 168);
}

/* Only a range that has the address lets it be private, or be reached without HTTPS. */
static void check_address(const char *range, struct span text)
{
    struct network network;
    struct guard guard = { .networks = { &network, network_parse(range, &network) } };
    struct address address;

    if (!address_parse(text, &address))
        return;

    bool is_listed = guard.networks.count > 0;
    for (unsigned bit = 0; is_listed && bit < network.bits; bit++)
        is_listed = ((address.bytes[bit / 8] ^ network.start.bytes[bit / 8]) & 0x80 >> bit % 8) == 0;
    assert(is_listed || !guard_allows(&guard, &address, false));
    assert(is_listed || !is_private(address.bytes) || !guard_allows(&guard, &address, true));
    assert(!address_is_loopback(&address) || is_private(address.bytes));
}

static void fuzz(struct span input)
{
    struct span line = span_cut(&input, '\n');

    if (input.at == NULL || line.size == 0)
        return;

    char *first = span_copy(span_after(line, 1)), *rest = span_copy(input);
    struct json *payload = json_parse(input, JSON_MAX_DEPTH, &problem);

    if (line.at[0] == 't')
        check_template(first, rest);
    else if (line.at[0] == 'k' && payload != NULL && first[0] != '\0')
        check_key_in_body(first, payload);
    else if (line.at[0] == 'f' && payload != NULL)
        check_form(payload);
    else if (line.at[0] == 'a')
        check_address(first, input);
    else if (line.at[0] == 'o')
        check_token_reply(input);
    else
        check_traceparent(rest);
    free(payload);
    free(first);
    free(rest);
}
