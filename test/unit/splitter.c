#include <criterion/criterion.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "task/draft.h"
#include "task/splitter.h"

TestSuite(splitter, .timeout = 60);

/* Such as "1:{} 2-3:broken ". Also gives the most that the splitter held. */
static char *pieces_of(struct span input, size_t step, size_t *most_held)
{
    struct splitter splitter = { .rest = { input.at, 0 }, .more = true };
    struct buffer seen = { 0 };
    struct piece piece;

    for (enum split split = SPLIT_HUNGRY;
         split != SPLIT_FATAL && (split = splitter_next(&splitter, &piece)) != SPLIT_END;) {
        if (split == SPLIT_HUNGRY) {
            size_t size = MIN(step, input.size);
            splitter.rest.size += size;
            splitter.more = size > 0;
            input = span_after(input, size);
            *most_held = MAX(splitter.rest.size, *most_held);
            continue;
        }
        buffer_add_integer(&seen, piece.line);
        if (piece.last_line != piece.line)
            buffer_printf(&seen, "-%d", (int)piece.last_line);
        buffer_add_char(&seen, ':');
        buffer_add_span(&seen, split == SPLIT_DRAFT ? piece.text
                                                    : span_of(split == SPLIT_FATAL ? "fatal" : "broken"));
        buffer_add_char(&seen, ' ');
    }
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
        { " [ \n ] \n", "" },
        { "{}\xef\xbb\xbf{} , {}[{} {}] {}", "1:{} 1:{} 1:{} 1:{} 1:{} 1:{} " },
        { "[{\"a\":[1,2]},\n {\"b\":\"],\\\"\"} ]", "1:{\"a\":[1,2]} 2:{\"b\":\"],\\\"\"} " },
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
        { "id,text\na,b\n\n{}", "1:broken 2:broken 4:{} " },
        { "{\"a\":\"cut\r\n  {}  \r\n", "1:broken 2:{} " },
        { "{\"a\":\n{\n \"b\": 1\n}\n", "1:broken 2-4:{\n \"b\": 1\n} " },
        { "[1,{oops},[2,3],{},]\n{}", "1:1 1:{oops} 1:[2,3] 1:{} 2:{} " },
        { "[{\"a\":\"b\nc\"},{}]", "1-2:{\"a\":\"b\nc\"} 2:{} " },
        /* One brace too many leaves no draft that lacks its last fields. */
        { "{\"a\":1},\"b\":{}}\n{}", "1:{\"a\":1},\"b\":{}} 2:{} " },
        { "{}\n{\"a\"", "1:{} 2:broken " },
        /* What is nested in a broken draft is never taken for a draft. */
        { "{\n \"a\": \"cut\n \"b\":\n {\"id\":1}\n}\n{}", "1-5:broken 6:{} " },
        { "{\"a\": [\n {}\n {}\n]}\n{}", "1-4:broken 5:{} " },
        { "[\n{},\n{\"a\":\"cut\n{}]", "2:{} 3:fatal " },
        { "[{}", "1:{} 1:fatal " },
        { "[{\"a\":\"]\\", "1:fatal " },
        { "[\n{},\n", "2:{} 1:fatal " },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_pieces(span_of(cases[i][0]), cases[i][1]);
    expect_pieces((struct span){ "\xff\xfe{\0}\0\n\0{\0}\0", 12 }, "1:fatal ");
}

Test(splitter, an_endless_line_is_skipped_without_being_held)
{
    struct buffer input = { 0 };
    size_t held = 0;

    buffer_printf(&input, "{\"text\":\"%*s\"}\n{}", 3 * DRAFT_MAX_SIZE, "");
    char *seen = pieces_of(buffer_span(&input), 1 << 16, &held);
    cr_assert_str_eq(seen, "1:broken 2:{} ");
    cr_assert_leq(held, DRAFT_MAX_SIZE + (2 << 16));
    free(seen);
    buffer_free(&input);
}

Test(splitter, many_drafts_with_no_end_are_not_each_followed_to_the_end)
{
    enum { LINES = 300000 };
    struct buffer input = { 0 };
    struct piece piece;
    int broken = 0;

    for (int i = 0; i < LINES; i++)
        buffer_add_string(&input, i % 2 ? "{\"a\":\n" : ",{\"a\":\n");
    for (struct splitter splitter = { .rest = buffer_span(&input) };
         splitter_next(&splitter, &piece) == SPLIT_BROKEN;)
        broken++;
    cr_assert_eq(broken, LINES);
    buffer_free(&input);
}

Test(splitter, any_input_is_cut_alike_whole_and_in_parts)
{
    static const char *const parts[] = { "{",  "}", "{}", "[",  "]", "\"", "\"a\":",
                                         "\\", ",", "\n", "\n", " ", "x",  "\xef\xbb\xbf" };
    unsigned seed = 1;

    for (int round = 0; round < 5000; round++) {
        struct buffer input = { 0 };
        size_t held = 0;

        for (int i = 0; i < 14; i++)
            buffer_add_string(&input, parts[(size_t)rand_r(&seed) % COUNT_OF(parts)]);
        char *whole = pieces_of(buffer_span(&input), input.size, &held);
        expect_pieces(buffer_span(&input), whole);
        free(whole);
        buffer_free(&input);
    }
}
