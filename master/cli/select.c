#include "master/cli/select.h"

#include <stdlib.h>
#include <string.h>

#include "master/cli/await.h"
#include "master/cli/pages.h"

/* Adds "CREATED ID" for each task, which sorts by age. */
static enum verdict list_keys(const struct selection *selection, const struct cli_options *options,
                              const char *state, struct words *keys)
{
    struct pages pages = {
        .remote = selection->remote, .options = options, .state = state, .room = INT64_MAX
    };
    const struct problem *failure = NULL;
    struct buffer key = { 0 };

    for (const struct json *tasks; (tasks = pages_next(&pages, &failure)) != NULL;) {
        JSON_EACH (task, tasks) {
            char *created = json_text(json_member(task, "created_at")),
                 *id = json_text(json_member(task, "id"));

            buffer_truncate(&key, 0);
            buffer_printf(&key, "%s %s", created ? created : "", id ? id : "");
            if (selection->wants(selection->arg, task))
                words_add(keys, buffer_span(&key));
            free(created);
            free(id);
        }
        report_progress((int64_t)keys->count, "listed");
    }

    enum verdict verdict = failure ? report_problem(failure) : VERDICT_DONE;
    buffer_free(&key);
    pages_free(&pages);
    return verdict;
}

static const char *id_in(const char *key)
{
    return strchr(key, ' ') + 1;
}

/* A restored order is Running, with no reason, while its supplier is being asked, so one listing would miss
 * it. This waits for the deliveries that are Running now, and lists again. */
static enum verdict list_those_being_asked(struct selection *selection, struct words *keys)
{
    struct cli_options wider = *selection->options;
    usec deadline = clock_monotonic() + wider.retry_for;
    struct words running = { 0 };

    wider.value[FLAG_IF_STATE] = wider.value[FLAG_IF_REASON] = wider.value[FLAG_IF_NEEDS_PERSON] = NULL;
    wider.value[FLAG_IF_KIND] = "deliver";
    enum verdict verdict = list_keys(selection, &wider, "Running", &running);
    for (size_t i = 0; verdict == VERDICT_DONE && i < running.count; i++) {
        struct errand errand = { 0 };

        await_rest(selection->remote, id_in(running.items[i]), deadline, &errand);
        if (errand.reply == NULL && errand.status != 404)
            verdict = report_problem(&errand.problem);
        selection->unsure += json_is_text(json_member(errand.reply, "state"), "Running");
        errand_free(&errand);
    }
    words_free(&running);
    return verdict == VERDICT_DONE ? list_keys(selection, selection->options, selection->state, keys)
                                   : verdict;
}

bool select_is_of_restored(const struct cli_options *options)
{
    return span_is(span_of(options->value[FLAG_IF_REASON]), "restored");
}

static int compare_keys(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

enum verdict select_tasks(struct selection *selection)
{
    struct words keys = { 0 };
    enum verdict verdict = list_keys(selection, selection->options, selection->state, &keys);

    if (verdict == VERDICT_DONE && select_is_of_restored(selection->options))
        verdict = list_those_being_asked(selection, &keys);
    if (keys.count > 0)
        qsort(keys.items, keys.count, sizeof *keys.items, compare_keys);
    for (size_t i = 0; verdict == VERDICT_DONE && i < keys.count; i++)
        if (i == 0 || strcmp(keys.items[i], keys.items[i - 1]) != 0)
            words_add(&selection->ids, span_of(id_in(keys.items[i])));
    words_free(&keys);
    return verdict;
}
