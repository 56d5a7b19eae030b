#include "master/cli/pages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/times.h"
#include "task/filter.h"

/* Leaves the items closed, since their payloads together may have more values than one parse takes. */
enum { PAGE_LEVELS = 2 };

bool pages_check(const struct cli_options *options, struct problem *problem)
{
    const char *state = options->value[FLAG_IF_STATE];

    return state == NULL || state_meant(state) != NULL ||
           problem_say(problem,
                       "--state \"%s\" is none of Queued, Running, Unknown, Succeeded, Failed, Cancelled",
                       state);
}

/* Empties the value. */
static void take_query(struct errand *errand, const char *name, struct buffer *value)
{
    errand_add_query(errand, name, buffer_span(value));
    buffer_free(value);
}

void pages_add_filters(struct errand *errand, const struct cli_options *options)
{
    struct buffer text = { 0 };

    for (enum flag flag = FLAG_IF_STATE; flag < FLAG_IF_LABEL; flag++) {
        const char *value = options->value[flag];

        if (value == NULL)
            continue;
        if (flag_table[flag].form == FORM_WHEN)
            moment_write(&text, options_moment(options, flag));
        else
            buffer_add_string(&text, flag == FLAG_IF_STATE ? state_meant(value) : value);
        take_query(errand, flag_table[flag].field, &text);
    }
    for (const struct pair *pair = options->pairs; pair < options->pairs + options->pair_count; pair++)
        if (pair->flag == FLAG_IF_LABEL)
            errand_add_pair(errand, "label", pair->key, pair->value);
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
    errand->levels = PAGE_LEVELS;
    buffer_printf(&errand->path, "/%s", pages->collection);
    buffer_add_integer(&limit, MIN(pages->room, FILTER_MAX_LIMIT));
    take_query(errand, "limit", &limit);
    pages_add_filters(errand, pages->options);
    if (cursor != NULL)
        errand_add_query(errand, "cursor", span_of(cursor));
    free(cursor);

    remote_run(pages->remote, errand);
    if (errand->reply == NULL)
        *failure = &errand->problem;

    const struct json *items = json_member(errand->reply, pages->collection),
                      *next = json_member(errand->reply, "next");
    pages->begun = true;
    pages->more = next != NULL && next->type == JSON_STRING;
    JSON_EACH (item, items)
        pages->room--;
    return items;
}

void pages_free(struct pages *pages)
{
    errand_free(&pages->errand);
}
