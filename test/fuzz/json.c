/* Any bytes as JSON, as a draft, as a batch, and as a string to write. */
#include "test/fuzz/fuzz.h"

#include <sys/param.h>

#include "base/json.h"
#include "base/utf8.h"
#include "task/splitter.h"
#include "task/task.h"

static struct problem problem;

static void add_without_spaces(struct buffer *out, struct span json)
{
    bool quoted = false;

    for (size_t i = 0; i < json.size; i++) {
        if (quoted || strchr(" \t\r\n", json.at[i]) == NULL)
            buffer_add_char(out, json.at[i]);
        if (json.at[i] == '\\')
            buffer_add_char(out, json.at[++i]);
        else if (json.at[i] == '"')
            quoted = !quoted;
    }
}

static void add_from_values(struct buffer *out, const struct json *value)
{
    if (json_first(value) == NULL) {
        add_without_spaces(out, value->raw);
        return;
    }
    JSON_EACH (child, value) {
        buffer_add_char(out, child == json_first(value) ? value->raw.at[0] : ',');
        buffer_add_span(out, child->name);
        buffer_add_string(out, value->type == JSON_OBJECT ? ":" : "");
        add_from_values(out, child);
    }
    buffer_add_char(out, value->type == JSON_OBJECT ? '}' : ']');
}

/* However many levels are open, the verdict is the same and the values make up the whole text. */
static bool check_parse(struct span input)
{
    static const unsigned levels[] = { 0, 1, 2, JSON_MAX_DEPTH };
    struct buffer expected = { 0 };

    for (size_t i = 0; i < sizeof levels / sizeof *levels; i++) {
        struct json *root = json_parse(input, levels[i], &problem);
        struct buffer rebuilt = { 0 };

        if (root != NULL && i == 0)
            add_without_spaces(&expected, input);
        if (root != NULL)
            add_from_values(&rebuilt, root);
        assert(same_bytes(buffer_span(&rebuilt), buffer_span(&expected)));
        assert(root != NULL ? utf8_is_text(input) : problem.status == 400);
        buffer_free(&rebuilt);
        free(root);
    }

    bool valid = expected.size > 0;
    buffer_free(&expected);
    return valid;
}

static void check_string(struct span input)
{
    struct buffer written = { 0 };
    struct buffer decoded = { 0 };
    struct buffer printable = { 0 };

    json_add_string(&written, input);
    struct json *string = json_parse(buffer_span(&written), 0, &problem);
    assert(string != NULL && string->type == JSON_STRING);
    json_decode(&decoded, string->raw);
    assert(!utf8_is_text(input) || same_bytes(buffer_span(&decoded), input));

    char *text = json_text(string);
    assert(text == NULL || json_is_text(string, text));
    free(text);

    utf8_add_printable(&printable, input);
    assert(utf8_is_text(buffer_span(&printable)) && !utf8_has_control(buffer_span(&printable)));

    free(string);
    buffer_free(&written);
    buffer_free(&decoded);
    buffer_free(&printable);
}

/* Each place of `fill` gets its result, and the payload stays JSON. */
static void check_fill(const struct draft *draft, const struct json *after)
{
    struct json *fill = json_parse(draft->ties.fill, 1, &problem);
    struct buffer inputs = { 0 };

    JSON_EACH (member, after)
        buffer_printf(&inputs, "%c%.*s:\"result\"", inputs.size == 0 ? '{' : ',', (int)member->name.size,
                      member->name.at);
    buffer_add_char(&inputs, '}');

    char *filled = ties_fill(&draft->ties, draft->payload, buffer_span(&inputs), &problem);
    struct json *payload = json_parse(span_of(filled), JSON_MAX_DEPTH, &problem);
    JSON_EACH (member, fill) {
        char *pointer = json_name(member);

        assert(json_is_text(json_pointer(payload, pointer), "result"));
        free(pointer);
    }
    assert(ties_fill(&draft->ties, draft->payload, span_of("{}"), &problem) == NULL);
    free(payload);
    free(filled);
    free(fill);
    buffer_free(&inputs);
}

/* The store reads `after` as an object that has each id once. */
static void check_ties(const struct draft *draft)
{
    const struct ties *ties = &draft->ties;
    struct json *after = json_parse(span_of(ties->after), 1, &problem);

    assert(ties->after == NULL || (after != NULL && after->extent - 1 <= TIES_MAX_AFTER));
    JSON_EACH (member, after) {
        char *id = json_name(member);

        assert(id != NULL && strcmp(id, draft->id) != 0 && json_member(after, id) == member);
        assert(json_is_text(member, "succeeded") || json_is_text(member, "failed") ||
               json_is_text(member, "finished"));
        free(id);
    }
    assert(utf8_is_text(span_of(ties->sequence)) && ties->time_allowed >= 0);
    assert(ties->expires ? ties->deadline == 0 || ties->time_allowed == 0
                         : ties->deadline == 0 && ties->time_allowed == 0);
    if (ties->fill.at != NULL)
        check_fill(draft, after);
    free(after);
}

/* Adds a line for each piece, which it finds while it is shown `step` more bytes at a time. */
static void add_pieces(struct buffer *out, struct span input, size_t step)
{
    struct splitter splitter = { .rest = { input.at, 0 }, .more = true };
    struct piece piece;

    for (enum split split; (split = splitter_next(&splitter, &piece)) != SPLIT_END;) {
        size_t unseen = input.size - (size_t)(splitter.rest.at - input.at) - splitter.rest.size;

        if (split == SPLIT_HUNGRY) {
            assert(splitter.more);
            splitter.rest.size += MIN(step, unseen);
            splitter.more = step < unseen;
        } else if (split == SPLIT_DRAFT) {
            buffer_printf(out, "%td+%zu\n", piece.text.at - input.at, piece.text.size);
        } else {
            buffer_printf(out, "%ld-%ld: %s\n", piece.line, piece.last_line, piece.problem.detail);
        }
        if (split == SPLIT_FATAL)
            break;
    }
}

/* A batch falls into the same drafts however it arrives. Those of an array are its elements. */
static void check_batch(struct span input)
{
    struct json *root = json_parse(input, 1, &problem);
    struct buffer at_once = { 0 }, by_steps = { 0 }, elements = { 0 };
    bool is_batch = root != NULL && root->type == JSON_ARRAY;

    add_pieces(&at_once, input, SIZE_MAX);
    add_pieces(&by_steps, input, 1 + input.size / 16);
    assert(same_bytes(buffer_span(&at_once), buffer_span(&by_steps)));
    JSON_EACH (element, root) {
        is_batch &= element->type == JSON_OBJECT;
        buffer_printf(&elements, "%td+%zu\n", element->raw.at - input.at, element->raw.size);
    }
    assert(!is_batch || same_bytes(buffer_span(&at_once), buffer_span(&elements)));
    buffer_free(&at_once);
    buffer_free(&by_steps);
    buffer_free(&elements);
    free(root);
}

/* A task that was let in can be stored, shown and retried, and its payload stays as it came. */
static void check_task(const struct task *task)
{
    const struct draft *draft = &task->draft;
    struct buffer shown = { 0 };

    assert(utf8_is_text(span_of(task->id)) && strlen(task->id) <= DRAFT_MAX_ID && !strchr(task->id, '~'));
    assert(utf8_is_text(span_of(task->target)) && utf8_is_text(span_of(draft->order_id)));
    assert(abs(draft->priority) <= 100 && draft->delay >= 0 && draft->duration >= 0);
    check_ties(draft);

    task_write_under(&shown, task, TASK_WHOLE, NULL);
    struct json *root = json_parse(buffer_span(&shown), 1, &problem);
    const struct json *payload = json_member(root, "payload");
    assert(json_is_text(json_member(root, "id"), task->id));
    assert(same_bytes(payload ? payload->raw : span_of(NULL), draft->payload));

    char *source = draft_reissue(span_of(task->source), "a~retry");
    struct task *retry = task_new("shop", span_of(source), DRAFT_STORED, NULL, &problem, NULL);
    assert(retry != NULL && !retry->draft.scheduled && strcmp(retry->target, task->target) == 0);
    assert(same_bytes(retry->draft.payload, draft->payload) &&
           same_bytes(retry->draft.labels, draft->labels));

    task_free(retry);
    free(source);
    free(root);
    buffer_free(&shown);
}

static void fuzz(struct span input)
{
    bool valid = check_parse(utf8_without_bom(input));
    char *bad_id = NULL;
    struct task *task = task_new("shop", input, DRAFT_NEW, "r1", &problem, &bad_id);

    assert(valid == (task != NULL || strcmp(problem.code, "invalid_task") == 0));
    if (task != NULL)
        check_task(task);
    task_free(task);
    free(bad_id);
    check_batch(input);
    check_string(input);
}
