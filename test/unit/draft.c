/* Drafts, and the tasks that are made of them. The JSON here has ' for ", which keeps it readable. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "task/kind.h"

TestSuite(draft, .timeout = 60);

static struct problem problem;

static char *requoted(const char *text)
{
    char *json = string_copy(text);

    for (char *at = json; (at = strchr(at, '\'')) != NULL;)
        *at = '"';
    return json;
}

static struct task *try_task(const char *text, enum draft_origin origin, char **bad_id)
{
    char *json = requoted(text);
    struct task *task = task_new("shop", span_of(json), origin, "r1", &problem, bad_id);

    free(json);
    return task;
}

static struct task *good_task(const char *text)
{
    struct task *task = try_task(text, DRAFT_NEW, NULL);

    cr_assert_not_null(task, "%s: %s", text, problem.detail);
    return task;
}

static bool accepts(const char *text, enum draft_origin origin)
{
    struct task *task = try_task(text, origin, NULL);
    bool accepted = task != NULL;

    task_free(task);
    return accepted;
}

static void expect_json(const char *json, const char *text)
{
    char *expected = requoted(text);

    cr_expect_str_eq(json, expected, "%s", json);
    free(expected);
}

static void expect_written(const struct task *task, enum task_view view, const char *text)
{
    struct buffer out = { 0 };

    task_write_under(&out, task, view, NULL);
    expect_json(out.bytes, text);
    buffer_free(&out);
}

Test(draft, is_an_echo_unless_it_says_otherwise)
{
    struct task *task = good_task("\uFEFF{'\\u0069d':'a/\\u00e9','text':'hi','kind':null,'to':null}");

    cr_expect_eq(task->draft.kind, &kind_echo);
    cr_expect_str_eq(task->id, "a/é");
    cr_expect_str_eq(task->target, "");
    cr_expect_eq(task->source[0], '{');
    cr_expect_not(task->draft.scheduled);
    cr_expect_eq(task->draft.duration, FOREVER);
    task_free(task);
}

Test(draft, reads_every_field)
{
    struct task *wait = good_task("{'id':'w','kind':'wait','text':'t','for':1.5,'delay':'0s','priority':-100,"
                                  "'notify':'hook','labels':{'a':'b'}}");
    struct task *order = good_task("{'id':'o','kind':'deliver','to':'acme','order_id':'7',"
                                   "'run_at':'1970-01-01T00:00:01Z','payload': {'b':1.10, 'b':'\\u0000'} }");

    cr_expect_eq(wait->draft.duration, 1500 * MILLISECOND);
    cr_expect(wait->draft.scheduled && wait->draft.delay == 0);
    cr_expect_eq(wait->draft.priority, -100);
    cr_expect_str_eq(wait->draft.notify, "hook");
    cr_expect(span_is(wait->draft.labels, "{\"a\":\"b\"}"));
    cr_expect_str_eq(order->target, "acme");
    cr_expect_str_eq(order->draft.order_id, "7");
    cr_expect(order->draft.scheduled && order->draft.run_at == SECOND);
    cr_expect(span_is(order->draft.payload, "{\"b\":1.10, \"b\":\"\\u0000\"}"));
    task_free(wait);
    task_free(order);
}

Test(draft, a_refusal_names_the_field)
{
    static const char *const cases[][2] = {
        { "[]", "must be a JSON object" },
        { "{'text':'t'}", "'id' is required" },
        { "{'id':7,'text':'t'}", "'id' must be a string" },
        { "{'id':' \u3000','text':'t'}", "'id' is blank" },
        { "{'id':'a\\n','text':'t'}", "'id' holds a control" },
        { "{'id':'a\\u0085','text':'t'}", "'id' holds a control" },
        { "{'id':'a~retry','text':'t'}", "'id' holds '~'" },
        { "{'id':'..','text':'t'}", "'id' cannot be" },
        { "{'id':'a'}", "'text' is required" },
        { "{'id':'a','text':'\u00A0'}", "'text' is blank" },
        { "{'id':'a','text':'\\u0000'}", "'text' holds \\u0000" },
        { "{'id':'a','text':null,'te\\u0078t':'t'}", "'text' is repeated" },
        { "{'id':'a','text':'t','txet':null}", "unknown field 'txet'" },
        { "{'id':'a','text':'t','kind':'Echo'}", "'kind' has the unknown value 'Echo'" },
        { "{'id':'a','text':'t','kind':1}", "'kind'" },
        { "{'id':'a','text':'t','for':'1s'}", "'for' does not belong to the kind 'echo'" },
        { "{'id':'a','to':'acme','payload':1}", "'to' does not belong" },
        { "{'id':'a','kind':'deliver','payload':1}", "'to' is required" },
        { "{'id':'a','kind':'deliver','to':'s','payload':1,'order_id':'1\\r\\nX: y'}",
          "'order_id' holds a control" },
        { "{'id':'a','kind':'command'}", "'command' is required" },
        { "{'id':'a','text':'t','delay':-1}", "'delay' must be a duration" },
        { "{'id':'a','text':'t','delay':true}", "'delay' must be a duration" },
        { "{'id':'a','text':'t','run_at':'tomorrow'}", "'run_at' must be" },
        { "{'id':'a','text':'t','run_at':'2030-01-01T00:00:00Z','delay':1}", "cannot both" },
        { "{'id':'a','text':'t','priority':101}", "'priority'" },
        { "{'id':'a','text':'t','priority':0.5}", "'priority'" },
        { "{'id':'a','text':'t','labels':['x']}", "'labels' must be an object" },
        { "{'id':'a','text':'t','labels':{'n':1}}", "'n' must be a string" },
        { "{'id':'a','text':'t','labels':{'n':'1','\\u006e':'2'}}", "is repeated" },
        { "{'id':'a','text':'t','labels':{'\\u0000':'1'}}", "holds \\u0000" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *expected = requoted(cases[i][1]);

        cr_assert_not(accepts(cases[i][0], DRAFT_NEW), "%s", cases[i][0]);
        cr_expect_eq(problem.status, 400);
        cr_expect_str_eq(problem.code, "invalid_task");
        cr_expect(strstr(problem.detail, expected), "%s: %s", cases[i][0], problem.detail);
        free(expected);
    }
}

Test(draft, a_bad_one_gives_up_its_id)
{
    char *id = NULL;

    cr_expect_null(try_task("{'oops':1,'id':'late'}", DRAFT_NEW, &id));
    cr_expect_str_eq(id, "late");
    free(id);
}

Test(draft, limits_are_exact)
{
    for (int over = 0; over < 2; over++) {
        struct buffer labels = { 0 };
        char *long_id = string_format("{'id':'%0*d','text':'t'}", DRAFT_MAX_ID + over, 0);
        char *large = string_format("%-*s", DRAFT_MAX_SIZE + over, "{'id':'a','text':'t'}");

        buffer_add_string(&labels, "{'id':'a','text':'t','labels':{'':''");
        for (int i = 1; i < DRAFT_MAX_LABELS + over; i++)
            buffer_printf(&labels, ",'%d':''", i);
        buffer_add_string(&labels, "}}");

        cr_expect_eq(accepts(labels.bytes, DRAFT_NEW), !over);
        cr_expect_eq(accepts(long_id, DRAFT_NEW), !over);
        cr_expect_eq(accepts(large, DRAFT_NEW), !over);
        buffer_free(&labels);
        free(long_id);
        free(large);
    }
    cr_expect_eq(problem.status, 413);
}

Test(draft, a_stored_notification_needs_no_payload)
{
    cr_expect(accepts("{'id':'a~notify','kind':'deliver','to':'hook'}", DRAFT_STORED));
    cr_expect(accepts("{'id':'a~notify~retry','kind':'deliver','to':'hook'}", DRAFT_STORED));
    cr_expect_not(accepts("{'id':'a~notify','kind':'deliver','to':'hook'}", DRAFT_NEW));
}

Test(draft, is_reissued_without_its_schedule)
{
    struct task *task =
        good_task("{'delay':'1h','id':'a','kind':'command','command':'c','payload':[1.10, 2]}");
    char *again = draft_reissue(span_of(task->source), "a~retry");

    expect_json(again, "{'id':'a~retry','kind':'command','command':'c','payload':[1.10, 2]}");
    free(again);
    task_free(task);
}

Test(draft, a_task_shows_its_draft_as_submitted_and_then_its_state)
{
    struct task *task =
        good_task("{'payload':[1.10, 2],'id':'a','kind':'command','command':'\\u0063','text':null}");

    expect_written(task, TASK_WHOLE,
                   "{'id':'a','kind':'command','command':'\\u0063','payload':[1.10, "
                   "2],'state':'Queued','request_id':'r1'}");

    task->state = STATE_FAILED;
    task->error_code = string_copy("failed");
    task->error_message = string_copy("no\n");
    task->finished_at = SECOND;
    task->cancel_requested = true;
    expect_written(task, TASK_WITHOUT_PAYLOAD,
                   "{'id':'a','kind':'command','command':'\\u0063','state':'Failed',"
                   "'error':{'code':'failed','message':'no\\n'},'request_id':'r1',"
                   "'finished_at':'1970-01-01T00:00:01.000000Z','cancel_requested':true}");
    task_free(task);
}

Test(draft, a_task_with_a_bad_stored_draft_shows_only_its_state)
{
    struct task *task = memory_new(1, sizeof *task);

    task->id = string_copy("a");
    task->source = requoted("{'id':'a','text':''}");
    cr_expect_not(task_read_draft(task, &problem));
    expect_written(task, TASK_WHOLE, "{'id':'a','state':'Queued'}");
    task_free(task);
}
