/* api/batch.c - many drafts in one request, each with a result of its own. */
#include <stdlib.h>

#include "api/batch_split.h"
#include "api/routes.h"
#include "base/json.h"
#include "base/memory.h"

struct entry {
    char *id;
    size_t line;
    struct problem *problem; /* NULL if the draft went to the store */
};

struct batch {
    struct exchange *exchange;
    size_t count;
    struct entry entries[];
};

static void write_result(struct buffer *out, const struct entry *entry, const struct answer *answer)
{
    const struct problem *problem = answer->problem;

    buffer_add_char(out, '{');
    json_put_text(out, "id", entry->id);
    json_put_integer(out, "status", problem ? problem->status : answer->created ? 202 : 200);
    if (problem != NULL) {
        json_put_text(out, "code", problem->code);
        json_put_text(out, "detail", problem->detail);
        json_put_integer(out, "line", (int64_t)entry->line);
    }
    buffer_add_char(out, '}');
}

static void reply_with_results(const struct batch *batch, const struct answer *answers)
{
    struct buffer *out = exchange_body(batch->exchange);

    buffer_add_string(out, "{\"results\":[");
    for (size_t i = 0; i < batch->count; i++) {
        const struct entry *entry = &batch->entries[i];

        if (i > 0)
            buffer_add_char(out, ',');
        write_result(out, entry, entry->problem ? &(struct answer){ .problem = entry->problem } : answers++);
    }
    buffer_add_string(out, "]}");
    exchange_reply_json(batch->exchange, 200);
}

static void on_stored(void *arg, const struct problem *problem, const struct answer *answers)
{
    struct batch *batch = arg;

    if (problem != NULL)
        exchange_refuse(batch->exchange, problem);
    else
        reply_with_results(batch, answers);
    for (size_t i = 0; i < batch->count; i++) {
        free(batch->entries[i].id);
        free(batch->entries[i].problem);
    }
    free(batch);
}

void handle_batch(struct exchange *exchange, const struct arguments *arguments)
{
    struct batch_item items[BATCH_MAX_DRAFTS];
    struct task *tasks[BATCH_MAX_DRAFTS];
    struct problem problem;
    size_t count = 0, valid = 0;

    (void)arguments;
    if (!batch_split(exchange->request->body, items, &count, &problem)) {
        exchange_refuse(exchange, &problem);
        return;
    }

    struct batch *batch = memory_new(1, sizeof *batch + count * sizeof(struct entry));
    batch->exchange = exchange;
    batch->count = count;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &batch->entries[i];
        struct task *task = permitted_task(exchange, items[i].source, &problem, &entry->id);

        entry->line = items[i].line;
        if (task != NULL) {
            entry->id = string_copy(task->id);
            tasks[valid++] = task;
        } else {
            entry->problem = memory_new(1, sizeof problem);
            *entry->problem = problem;
        }
    }
    run_batch(exchange->api->setup.runner, tasks, valid, on_stored, batch);
}
