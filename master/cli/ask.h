/* master/cli/ask.h - the two shapes that most commands have: ask once, or page through a listing. Both print
 * JSON for --json, and report a failure. */
#pragma once

#include "master/cli/remote.h"
#include "master/cli/report.h"
#include "master/cli/table.h"

typedef void show_fn(const struct json *reply);

/* Frees the errand. */
enum verdict ask_and_show(struct remote *remote, const struct cli_options *options, struct errand *errand,
                          show_fn *show);

/* For a GET of a fixed path. */
enum verdict ask_for(struct remote *remote, const struct cli_options *options, const char *path,
                     show_fn *show);

/* For a POST with no body to /COLLECTION/NAME and the suffix. The name is the command's argument. */
enum verdict ask_to(struct remote *remote, const struct cli_options *options, const char *collection,
                    const char *suffix, show_fn *show);

/* The same for a DELETE. It is not repeated, since the second would find nothing. */
enum verdict ask_to_delete(struct remote *remote, const struct cli_options *options, const char *collection,
                           show_fn *show);

struct list_view {
    const char *collection; /* as in struct pages */
    const char *if_empty;
    struct table table; /* with its headings */
    void (*add_row)(struct table *table, const struct json *item);
};

/* Adds the row for an item of a page. */
void list_view_add(struct list_view *view, const struct json *item);

/* The first 50 that pass the filters, or as many as --limit or --all say. Frees the view's table. */
enum verdict ask_for_list(struct remote *remote, const struct cli_options *options, struct list_view view);
