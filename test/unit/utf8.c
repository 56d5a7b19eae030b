#include <criterion/criterion.h>

#include "base/memory.h"
#include "base/utf8.h"

TestSuite(utf8, .timeout = 60);

Test(utf8, every_character_but_a_surrogate_comes_back)
{
    struct buffer bytes = { 0 };
    size_t wrong = 0;

    for (uint32_t character = 0; character <= 0x110000; character++) {
        bool exists = character < 0xD800 || (character > 0xDFFF && character < 0x110000);
        uint32_t decoded = 0;

        buffer_truncate(&bytes, 0);
        utf8_encode(&bytes, character);
        size_t size = utf8_decode(buffer_span(&bytes), &decoded);
        wrong += exists ? size != bytes.size || decoded != character : size != 0;
        wrong += utf8_decode((struct span){ bytes.bytes, bytes.size - 1 }, &decoded) != 0;
    }
    cr_expect_eq(wrong, 0);
    buffer_free(&bytes);
}

Test(utf8, text_has_no_overlong_form_stray_byte_or_nul)
{
    static const char *const bad[] = { "\xC1\xBF", "\xE0\x9F\xBF", "\xF0\x8F\xBF\xBF",
                                       "\x80",     "a\xFF",        "\xC3(" };

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        cr_expect_not(utf8_is_text(span_of(bad[i])), "case %zu", i);
    cr_expect_not(utf8_is_text((struct span){ "a\0b", 3 }));
    cr_expect(utf8_is_text(span_of("")));
    cr_expect(utf8_is_text(span_of("naïve 注文")));
}

Test(utf8, knows_spaces_and_controls)
{
    cr_expect(utf8_is_blank(span_of("")));
    cr_expect(utf8_is_blank(span_of(" \t\r\n\u00A0\u2003\u3000\u200B")));
    cr_expect_not(utf8_is_blank(span_of("\u3000.")));
    cr_expect(utf8_has_control(span_of("a\x1F")));
    cr_expect(utf8_has_control(span_of("a\x7F")));
    cr_expect(utf8_has_control(span_of("\xFF\xC2\x9B")));
    cr_expect_not(utf8_has_control(span_of("ě €")));
    cr_expect(span_is(utf8_without_bom(span_of("\uFEFF{}")), "{}"));
}

Test(utf8, repairs_and_escapes)
{
    struct buffer out = { 0 };

    utf8_add_repaired(&out, (struct span){ "é\0\xFF\n", 5 });
    cr_expect_str_eq(out.bytes, "é\uFFFD\uFFFD\n");
    buffer_truncate(&out, 0);
    utf8_add_printable(&out, span_of("é\x1B[2J\n\xC2\x9B\xFF\u2028"));
    cr_expect_str_eq(out.bytes, "é\\x1b[2J\\n\\xc2\\x9b\\xff\\xe2\\x80\\xa8");
    buffer_free(&out);
}
