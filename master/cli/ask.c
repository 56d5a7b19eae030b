#include "master/cli/ask.h"

#include <stdlib.h>

#include "master/cli/pages.h"
#include "master/cli/show.h"
#include "task/filter.h"

enum verdict ask_and_show(struct remote *remote, const struct cli_options *options, struct errand *errand,
                          show_fn *show)
{
    enum verdict verdict = VERDICT_DONE;

    remote_run(remote, errand);
    if (errand->reply == NULL)
        verdict = report_problem(&errand->problem);
    else if (options->value[FLAG_JSON])
        show_json(errand->reply->raw);
    else
        show(errand->reply);
    if (errand->reply == NULL && errand->doubtful && errand->problem.status >= 500 &&
        (errand->once || errand->body.at != NULL))
        report_hint("It may have taken effect. Look before you repeat it.");
    errand_free(errand);
    return verdict;
}

enum verdict ask_for(struct remote *remote, const struct cli_options *options, const char *path,
                     show_fn *show)
{
    struct errand errand = { 0 };

    buffer_add_string(&errand.path, path);
    return ask_and_show(remote, options, &errand, show);
}

enum verdict ask_to(struct remote *remote, const struct cli_options *options, const char *collection,
                    const char *suffix, show_fn *show)
{
    struct errand errand = { .body = span_of("") };

    errand_about_one_of(&errand, collection, options->words[0], suffix);
    return ask_and_show(remote, options, &errand, show);
}

enum verdict ask_to_delete(struct remote *remote, const struct cli_options *options, const char *collection,
                           show_fn *show)
{
    struct errand errand = { .method = "DELETE", .once = true };

    errand_about_one_of(&errand, collection, options->words[0], "");
    return ask_and_show(remote, options, &errand, show);
}

void list_view_add(struct list_view *view, const struct json *item)
{
    struct problem problem;
    struct json *opened = json_parse_wrapped(item->raw, SHOWN_LEVELS, 1, &problem);

    if (opened == NULL) /* A payload of 1 MiB can be all values. */
        opened = json_parse_wrapped(item->raw, 1, 1, &problem);
    view->add_row(&view->table, opened);
    free(opened);
}

enum verdict ask_for_list(struct remote *remote, const struct cli_options *options, struct list_view view)
{
    int64_t limit = options->limit             ? options->limit
                    : options->value[FLAG_ALL] ? INT64_MAX
                                               : FILTER_USUAL_LIMIT;
    struct pages pages = { remote, options, view.collection, .room = limit };
    const struct problem *failure = NULL;

    for (const struct json *items; (items = pages_next(&pages, &failure)) != NULL;) {
        JSON_EACH (item, items) {
            if (options->value[FLAG_JSON])
                show_json(item->raw);
            else
                list_view_add(&view, item);
        }
        if (!options->value[FLAG_JSON] && pages.room < limit)
            table_print(&view.table);
    }

    enum verdict verdict = failure ? report_problem(failure) : VERDICT_DONE;
    if (pages.more && options->limit == 0)
        report("these are the first %d; --all or --limit shows more", FILTER_USUAL_LIMIT);
    if (failure == NULL && pages.room == limit && !options->value[FLAG_JSON])
        puts(view.if_empty);
    buffer_free(&view.table.cells);
    pages_free(&pages);
    return verdict;
}
