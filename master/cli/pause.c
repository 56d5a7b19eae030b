/* master/cli/pause.c - pause and resume, for a supplier or a command. */
#include <string.h>

#include "master/cli/commands.h"
#include "master/cli/show.h"

static void ask(struct remote *remote, const struct cli_options *options, const char *sort,
                struct errand *errand)
{
    errand_free(errand);
    errand->body = span_of("");
    errand_about_one_of(errand, strcmp(sort, "command") == 0 ? "commands" : "suppliers", options->words[0],
                        "");
    buffer_printf(&errand->path, "/%s", options->command);
    remote_run(remote, errand);
}

static enum verdict set_pause(struct remote *remote, const struct cli_options *options, bool wanted)
{
    bool either = !options->value[FLAG_OF_SUPPLIER] && !options->value[FLAG_OF_COMMAND];
    const char *sort = options->value[FLAG_OF_COMMAND] ? "command" : "supplier";
    struct errand errand = { 0 };
    enum verdict verdict = VERDICT_DONE;

    if (options->word_count != 1)
        return report_usage("See `taskwell suppliers` for the names.",
                            "%s needs the name of one supplier or command", options->command);
    if (options->value[FLAG_OF_SUPPLIER] && options->value[FLAG_OF_COMMAND])
        return report_usage(NULL, "give either --supplier or --command, not both");

    const char *name = options->words[0];
    ask(remote, options, sort, &errand);
    if (either && errand.problem.status == 404) {
        sort = "command";
        ask(remote, options, sort, &errand);
    }
    if (either && errand.problem.status == 404) {
        problem_set(&errand.problem, 404, "not_found", "no supplier or command is called \"%.100s\"", name);
        problem_hint(&errand.problem,
                     "Queues, schedules and endpoints have their own, as in `taskwell queue pause`.");
    }

    if (errand.reply == NULL) {
        verdict = report_problem(&errand.problem);
    } else if (!wanted && show_is_true(json_member(errand.reply, "paused"))) {
        report("%s \"%s\" is still paused, because the settings say `paused = yes`", sort, name);
        report_hint("Remove that line, and run `taskwell reload`.");
        verdict = VERDICT_REFUSED;
    } else if (!options->value[FLAG_JSON]) {
        printf("The %s \"%s\" is %s.\n", sort, name, wanted ? "paused on every host" : "no longer paused");
    }
    if (errand.reply != NULL && options->value[FLAG_JSON])
        show_json(errand.reply->raw);
    errand_free(&errand);
    return verdict;
}

enum verdict cli_pause(struct remote *remote, const struct cli_options *options)
{
    return set_pause(remote, options, true);
}

enum verdict cli_resume(struct remote *remote, const struct cli_options *options)
{
    return set_pause(remote, options, false);
}
