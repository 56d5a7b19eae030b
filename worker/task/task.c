#include "task/task.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "task/delivery/digest.h"
#include "task/kind.h"
#include "task/traceparent.h"

const char *relation_name(enum relation relation)
{
    static const char *const names[] = { [RELATION_RETRY] = "retry", [RELATION_NOTICE] = "notice" };

    return names[relation];
}

enum relation relation_named(struct span name)
{
    if (name.at == NULL)
        return RELATION_NONE;
    return span_is(name, relation_name(RELATION_RETRY)) ? RELATION_RETRY : RELATION_NOTICE;
}

static const char *target_of(const struct draft *draft)
{
    const char *named = draft->kind->target == TARGET_ENDPOINT ? draft->endpoint
                        : draft->to                            ? draft->to
                        : draft->command                       ? draft->command
                                                               : draft->queue;

    return named ? named : "";
}

struct task *task_new(const char *tenant, struct span source, enum draft_origin origin,
                      const char *request_id, struct problem *problem, char **bad_id)
{
    struct task *task = memory_new(1, sizeof *task);

    source = utf8_without_bom(source);
    task->source = span_copy(source);
    task->valid = draft_parse(&task->draft, (struct span){ task->source, source.size }, origin, problem);
    if (!task->valid) {
        if (bad_id != NULL)
            *bad_id = string_copy(task->draft.id);
        task_free(task);
        return NULL;
    }
    task->tenant = string_copy(tenant);
    task->id = string_copy(task->draft.id);
    task->request_id = string_copy(request_id);
    task->traceparent = string_copy(task->draft.traceparent);
    task->kind = string_copy(task->draft.kind->name);
    task->target = string_copy(target_of(&task->draft));
    return task;
}

static char *retry_id(const struct task *task)
{
    return string_format("%s~retry", task->id);
}

struct task *task_retry(const struct task *task, const char *request_id, struct problem *problem)
{
    if (!task->valid || (task->state != STATE_FAILED && task->state != STATE_CANCELLED)) {
        problem_set(problem, 409, "not_retryable", "task \"%s\" %s%s", task->id,
                    task->valid ? "is neither Failed nor Cancelled, but " : "has no valid draft",
                    task->valid ? state_name(task->state) : "");
        return NULL;
    }
    char *id = retry_id(task);
    char *source = draft_reissue(span_of(task->source), id);
    struct task *retry = task_new(task->tenant, span_of(source), DRAFT_STORED, request_id, problem, NULL);

    if (retry != NULL) {
        retry->parent = string_copy(task->id);
        retry->relation = RELATION_RETRY;
        retry->traceparent = string_copy(task->traceparent);
        if (task->draft.kind->bequeath != NULL)
            task->draft.kind->bequeath(task, retry);
        retry->announces = string_copy(task->announces);
        if (retry->announces != NULL && retry->key == NULL) /* before a run gives it a payload */
            retry->key = digest_key_copy(retry);
        if (!task->draft.idempotent && (retry->rewinds = task->rewind_since_end) != 0) {
            free(retry->reason);
            retry->reason = string_copy("restored");
            retry->state = STATE_UNKNOWN;
        }
    }
    free(source);
    free(id);
    return retry;
}

bool task_is_safe_to_retry(const struct task *task, struct problem *problem)
{
    if (!task->contradicted || task->retried)
        return true;
    problem_set(
        problem, 409, "unsafe",
        "a retry could order twice: after task \"%s\" ended, a callback said that the supplier has the order",
        task->id);
    return problem_hint(problem, "Look in the supplier's records. To retry anyway, send {\"force\": true}.");
}

bool task_explain_conflict(const struct task *task, struct problem *problem)
{
    problem_set(problem, 409, "id_conflict", "task \"%s\" already exists with a different draft", task->id);
    return problem_hint(problem, "Repeat the original draft to get its result, or use a new id.");
}

bool task_read_draft(struct task *task, struct problem *problem)
{
    draft_free(&task->draft);
    task->valid = draft_parse(&task->draft, span_of(task->source), DRAFT_STORED, problem);
    if (!task->valid)
        draft_free(&task->draft);
    return task->valid;
}

void task_set_payload(struct task *task, char *payload)
{
    free(task->payload);
    task->payload = payload;
    task->draft.payload = span_of(payload);
}

bool task_fill(struct task *task, struct problem *problem)
{
    if (task->draft.ties.fill.at == NULL)
        return true;

    char *filled =
        ties_fill(&task->draft.ties, task->draft.submitted_payload, span_of(task->inputs), problem);
    if (filled != NULL)
        task_set_payload(task, filled);
    task->unfilled = filled == NULL;
    return filled != NULL;
}

static const size_t owned_strings[] = {
    offsetof(struct task, tenant),      offsetof(struct task, id),
    offsetof(struct task, request_id),  offsetof(struct task, kind),
    offsetof(struct task, target),      offsetof(struct task, parent),
    offsetof(struct task, traceparent), offsetof(struct task, announces),
    offsetof(struct task, source),      offsetof(struct task, progress),
    offsetof(struct task, key),         offsetof(struct task, result),
    offsetof(struct task, error_code),  offsetof(struct task, error_message),
    offsetof(struct task, reason),      offsetof(struct task, inputs),
    offsetof(struct task, payload),     offsetof(struct task, waiting_for),
};

static char **owned_string(struct task *task, size_t number)
{
    return (char **)((char *)task + owned_strings[number]);
}

struct task *task_copy(const struct task *task)
{
    struct task *copy = memory_new(1, sizeof *copy);
    struct problem ignored;

    *copy = *task;
    copy->draft = (struct draft){ 0 };
    for (size_t i = 0; i < COUNT_OF(owned_strings); i++)
        *owned_string(copy, i) = string_copy(*owned_string(copy, i));
    task_read_draft(copy, &ignored);
    return copy;
}

void task_free(struct task *task)
{
    if (task == NULL)
        return;
    draft_free(&task->draft);
    for (size_t i = 0; i < COUNT_OF(owned_strings); i++)
        free(*owned_string(task, i));
    free(task);
}

void task_write_under(struct buffer *out, const struct task *task, enum task_view view,
                      const struct catalog *catalog)
{
    buffer_add_char(out, '{');
    json_put_text(out, "id", task->id);
    if (task->valid)
        draft_write(out, &task->draft, view == TASK_WHOLE ? DRAFT_OMIT_NOTHING : DRAFT_OMIT_PAYLOAD);

    json_put_text(out, "state", state_name(task->state));
    if (task->waiting_for != NULL) {
        json_put_text(out, "reason", "blocked");
        json_add_name(out, "waiting_for");
        buffer_add_string(out, task->waiting_for);
    }
    json_put_text(out, "result", task->result);
    if (task->error_code != NULL) {
        json_add_name(out, "error");
        buffer_add_char(out, '{');
        json_put_text(out, "code", task->error_code);
        json_put_text(out, "message", task->error_message);
        buffer_add_char(out, '}');
    }
    json_put_text(out, "request_id", task->request_id);
    json_put_text(out, "traceparent", traceparent_checked(task->traceparent));
    json_put_moment(out, "created_at", task->created_at);
    json_put_moment(out, "finished_at", task->finished_at);
    json_put_moment(out, "next_run_at", task->due_at);
    json_put_moment(out, "expires_at", state_is_terminal(task->state) ? 0 : task->deadline);
    if (task->cancel_requested)
        json_put_bool(out, "cancel_requested", true);
    if (task->relation == RELATION_RETRY)
        json_put_text(out, "retry_of", task->parent);
    if (task->retried) {
        char *id = retry_id(task);

        json_put_text(out, "retried_as", id);
        free(id);
    }

    if (task->valid && task->draft.kind->describe != NULL)
        task->draft.kind->describe(out, task, catalog);
    buffer_add_char(out, '}');
}
