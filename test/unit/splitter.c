#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/memory.h"
#include "master/cli/splitter.h"
#include "task/draft.h"

TestSuite(splitter, .timeout = 60);

/* Such as "1:{} 2-3:broken ". Also gives the most that the splitter held. */
static char *pieces_of(struct span input, size_t step, size_t *most_held)
{
    struct splitter splitter = { 0 };
    struct buffer seen = { 0 };
    struct piece piece;

    for (enum split split; (split = splitter_next(&splitter, &piece)) != SPLIT_END;) {
        if (split == SPLIT_HUNGRY) {
            size_t size = step < input.size ? step : input.size;
            splitter_feed(&splitter, (struct span){ input.at, size });
            input = (struct span){ input.at + size, input.size - size };
            *most_held = splitter.window.size > *most_held ? splitter.window.size : *most_held;
            continue;
        }
        buffer_add_integer(&seen, piece.line);
        if (piece.last_line != piece.line)
            buffer_printf(&seen, "-%d", (int)piece.last_line);
        buffer_add_char(&seen, ':');
        buffer_add_span(&seen, split == SPLIT_DRAFT ? piece.text : span_of("broken"));
        buffer_add_char(&seen, ' ');
    }
    splitter_free(&splitter);
    return buffer_take(&seen);
}

static void expect_pieces(struct span input, const char *expected)
{
    for (size_t step = 1; step <= input.size + 1; step++) {
        size_t held = 0;
        char *seen = pieces_of(input, step, &held);
        cr_assert_str_eq(seen, expected, "in steps of %zu, \"%s\" gave \"%s\"", step, input.at, seen);
        free(seen);
    }
}

Test(splitter, finds_the_same_drafts_however_the_input_arrives)
{
    static const char *const cases[][2] = {
        { "", "" },
        { " \r\n\n", "" },
        { "[]", "" },
        { "{}", "1:{} " },
        { "{\"a\":1}\n{\"b\":2}\n", "1:{\"a\":1} 2:{\"b\":2} " },
        { "\xef\xbb\xbf{}\r\n\r\n\xef\xbb\xbf{}\r\n", "1:{} 3:{} " },
        { "{},\n{},\n", "1:{} 2:{} " },
        { "[{},{}]\n[\n {}\n]", "1:{} 1:{} 3:{} " },
        { "{\n\"a\": [\n{},\n{}\n]\n}\n{}", "1-6:{\n\"a\": [\n{},\n{}\n]\n} 7:{} " },
        { "{\"a\":\"}\\\"{\\\\\"}{}", "1:{\"a\":\"}\\\"{\\\\\"} 1:{} " },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_pieces(span_of(cases[i][0]), cases[i][1]);
}

Test(splitter, a_broken_draft_costs_only_its_own_lines)
{
    static const char *const cases[][2] = {
        { "{\"a\":\"cut\n{}", "1:broken 2:{} " },
        { "{\"a\":1\n{}\n{}", "1:broken 2:{} 3:{} " },
        { "{\"a\":1,\n{}\n{}", "1:broken 2:{} 3:{} " },
        { "{\"a\":\n{}", "1:broken 2:{} " },
        { "id,text\na,b\n\n{}", "1-2:broken 4:{} " },
        { "[1,2]\n{}", "1:broken " },
        { "{}\n{\"a\"", "1:{} 2:broken " },
        /* What is nested in a broken draft is never taken for a draft. */
        { "{\n \"a\": \"cut\n \"b\":\n {\"id\":1}\n}\n{}", "1-5:broken 6:{} " },
        { "[\n{},\n{\"a\":\"cut\n{}]", "2:{} 3:broken " },
        { "[\n{},\n", "2:{} 1:broken " },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_pieces(span_of(cases[i][0]), cases[i][1]);
    expect_pieces((struct span){ "\xff\xfe{\0}\0\n\0{\0}\0", 12 }, "1:broken ");
}

Test(splitter, an_endless_line_is_skipped_without_being_held)
{
    struct buffer input = { 0 };
    size_t held = 0;

    buffer_printf(&input, "{\"text\":\"%*s\"}\n{}", 3 * DRAFT_MAX_SIZE, "");
    char *seen = pieces_of(buffer_span(&input), 1 << 16, &held);
    cr_assert_str_eq(seen, "1:broken 2:{} ");
    cr_assert_leq(held, DRAFT_MAX_SIZE + (1 << 16));
    free(seen);
    buffer_free(&input);
}
