/* api/batch.c - many drafts in one request, each with a result of its own. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "run/submit.h"
#include "task/splitter.h"

/* One draft of the batch. */
struct item {
    char *id;
    int64_t line;
    struct problem *problem; /* NULL if the draft went to the store */
};

struct batch {
    struct exchange *exchange;
    bool atomic;
    size_t count;
    struct item items[];
};

static void write_result(struct buffer *out, const struct item *item, const struct answer *answer)
{
    const struct problem *problem = answer->problem;

    json_open_element(out);
    json_put_text(out, "id", item->id);
    json_put_integer(out, "status", problem ? problem->status : answer->created ? 202 : 200);
    if (problem != NULL) {
        json_put_text(out, "code", problem->code);
        json_put_text(out, "detail", problem->detail);
        json_put_integer(out, "line", item->line);
    }
    buffer_add_char(out, '}');
}

/* The problem that an atomic batch is refused for, which is a conflict only if all are, and its draft's id.
 */
static const struct problem *gravest(const struct batch *batch, const struct answer *answers, const char **id)
{
    const struct problem *found = NULL;

    for (const struct item *item = batch->items; item < batch->items + batch->count; item++) {
        const struct problem *problem = item->problem ? item->problem : answers ? (answers++)->problem : NULL;

        if (problem != NULL && (found == NULL || (found->status == 409 && problem->status != 409))) {
            found = problem;
            *id = item->id;
        }
    }
    return found;
}

/* `answers` is NULL if an atomic batch never went to the store. */
static void reply_with_results(const struct batch *batch, const struct answer *answers)
{
    static const struct problem innocent = { 424, "batch_refused", NULL,
                                             "another draft of this atomic batch was refused" };
    const char *culprit = NULL;
    const struct problem *refusal = batch->atomic ? gravest(batch, answers, &culprit) : NULL;
    int status = refusal == NULL ? 200 : refusal->status == 409 ? 409 : 400;
    struct buffer *out = exchange_body(batch->exchange);

    if (refusal != NULL && refusal->status == 503) {
        exchange_refuse(batch->exchange, refusal);
        return;
    }
    buffer_add_char(out, '{');
    if (refusal != NULL) {
        json_put_integer(out, "status", status);
        json_put_text(out, "code", refusal->code);
        json_put_text(out, "detail", refusal->detail);
        json_put_text(out, "id", culprit);
    }
    json_add_name(out, "results");
    buffer_add_char(out, '[');
    for (const struct item *item = batch->items; item < batch->items + batch->count; item++) {
        struct answer answer =
            item->problem || !answers ? (struct answer){ .problem = item->problem } : *answers++;

        if (refusal != NULL && answer.problem == NULL)
            answer.problem = &innocent;
        write_result(out, item, &answer);
    }
    buffer_add_string(out, "]}");
    exchange_reply_json(batch->exchange, status);
}

static void on_stored(void *arg, const struct problem *problem, const struct answer *answers)
{
    struct batch *batch = arg;

    if (problem != NULL)
        exchange_refuse(batch->exchange, problem);
    else
        reply_with_results(batch, answers);
    for (size_t i = 0; i < batch->count; i++) {
        free(batch->items[i].id);
        free(batch->items[i].problem);
    }
    free(batch);
}

/* False if the batch is refused as a whole. */
static bool count_drafts(struct span body, size_t *count, struct problem *problem)
{
    struct splitter splitter = { .rest = body };
    struct piece piece;

    if (body.size > BATCH_MAX_SIZE)
        return problem_set(problem, 413, "too_large", "the batch has %zu bytes, and the limit is %d MiB",
                           body.size, BATCH_MAX_SIZE >> 20);
    if (span_trim(utf8_without_bom(body)).size == 0)
        return problem_set(problem, 400, "invalid_json",
                           "the batch is empty: send a JSON array or JSON Lines");
    for (enum split split; (split = splitter_next(&splitter, &piece)) != SPLIT_END;) {
        if (split == SPLIT_FATAL)
            return problem_set(problem, 400, "invalid_json", "line %" PRId64 ": %s", piece.line,
                               piece.problem.detail);
        if (++*count > BATCH_MAX_DRAFTS) {
            problem_set(problem, 413, "too_large", "the batch has more than %d drafts", BATCH_MAX_DRAFTS);
            return problem_hint(problem, "Send them in several batches.");
        }
    }
    return true;
}

void handle_batch(struct exchange *exchange, const struct arguments *arguments)
{
    struct splitter splitter = { .rest = exchange->request->body };
    struct task *tasks[BATCH_MAX_DRAFTS];
    struct piece piece;
    size_t count = 0, valid = 0;

    if (!count_drafts(splitter.rest, &count, &piece.problem)) {
        exchange_refuse(exchange, &piece.problem);
        return;
    }

    struct batch *batch = memory_new(1, sizeof *batch + count * sizeof(struct item));
    batch->exchange = exchange;
    batch->atomic = arguments->query.atomic;
    batch->count = count;
    for (struct item *item = batch->items; item < batch->items + count; item++) {
        struct task *task = splitter_next(&splitter, &piece) == SPLIT_DRAFT
                                ? permitted_task(exchange, piece.text, &piece.problem, &item->id)
                                : NULL;

        item->line = piece.line;
        if (task != NULL) {
            item->id = string_copy(task->id);
            tasks[valid++] = task;
        } else {
            item->problem = memory_new(1, sizeof piece.problem);
            *item->problem = piece.problem;
        }
    }
    if (!batch->atomic || valid == count) {
        run_batch(exchange->api->intake, tasks, valid, batch->atomic, on_stored, batch);
        return;
    }
    while (valid > 0)
        task_free(tasks[--valid]);
    on_stored(batch, NULL, NULL);
}
