#include "master/cli/pages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/times.h"
#include "task/filter.h"

static bool since_parse(const char *text, usec *moment)
{
    usec ago = 0;

    if (!duration_parse(span_of(text), &ago))
        return moment_parse(span_of(text), moment);
    *moment = clock_wall() - ago;
    return true;
}

bool pages_check(const struct cli_options *options, struct problem *problem)
{
    const char *state = options->value[FLAG_IF_STATE], *since = options->value[FLAG_IF_SINCE];
    usec moment = 0;

    if (state != NULL && state_meant(state) == NULL)
        return problem_say(problem,
                           "--state \"%s\" is none of Queued, Running, Unknown, Succeeded, Failed, Cancelled",
                           state);
    if (since != NULL && !since_parse(since, &moment))
        return problem_say(
            problem,
            "--since \"%s\" is neither a time such as 2027-01-31T09:00:00Z nor a duration such as 2h", since);
    return true;
}

/* Empties the value. */
static void take_query(struct errand *errand, const char *name, struct buffer *value)
{
    errand_add_query(errand, name, buffer_span(value));
    buffer_free(value);
}

static void add_filters(struct errand *errand, const struct cli_options *options, const char *state)
{
    struct buffer text = { 0 };
    usec since = 0;

    if (options->value[FLAG_IF_STATE] != NULL)
        state = state_meant(options->value[FLAG_IF_STATE]);
    if (state != NULL)
        errand_add_query(errand, "state", span_of(state));
    for (enum flag flag = FLAG_IF_KIND; flag < FLAG_IF_LABEL; flag++)
        if (flag != FLAG_IF_SINCE && options->value[flag] != NULL)
            errand_add_query(errand, options_field(flag), span_of(options->value[flag]));
    if (options->value[FLAG_IF_SINCE] != NULL && since_parse(options->value[FLAG_IF_SINCE], &since)) {
        moment_write(&text, since);
        take_query(errand, "since", &text);
    }
    for (size_t i = 0; i < options->labels.count; i++) {
        buffer_add_span(&text, options->labels.items[i].key);
        buffer_add_char(&text, ':');
        buffer_add_span(&text, options->labels.items[i].value);
        take_query(errand, "label", &text);
    }
}

const struct json *pages_next(struct pages *pages, const struct problem **failure)
{
    struct errand *errand = &pages->errand;
    struct buffer limit = { 0 };

    *failure = NULL;
    if (pages->room == 0 || (pages->begun && !pages->more))
        return NULL;

    char *cursor = json_text(json_member(errand->reply, "next"));
    errand_free(errand);
    buffer_add_string(&errand->path, "/tasks");
    buffer_add_integer(&limit, MIN(pages->room, FILTER_MAX_LIMIT));
    take_query(errand, "limit", &limit);
    add_filters(errand, pages->options, pages->state);
    if (cursor != NULL)
        errand_add_query(errand, "cursor", span_of(cursor));
    free(cursor);

    remote_run(pages->remote, errand, 1);
    if (errand->reply == NULL)
        *failure = &errand->problem;

    const struct json *tasks = json_member(errand->reply, "tasks"),
                      *next = json_member(errand->reply, "next");
    pages->begun = true;
    pages->more = next != NULL && next->type == JSON_STRING;
    JSON_EACH (task, tasks)
        pages->room--;
    return tasks;
}

void pages_free(struct pages *pages)
{
    errand_free(&pages->errand);
}
