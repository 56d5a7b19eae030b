#include "master/cli/cli.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#include "base/memory.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"

/* A command that is followed by an action, as in `taskwell schedule put`. */
static const struct topic {
    const char *name, *purpose;
    const struct client_command *actions;
} topics[] = {
    { "schedule", "list, put, pause or delete the schedules that make tasks", schedule_actions },
    { "queue", "show or pause the queues of jobs", queue_actions },
    { "endpoint", "manage the receivers of your customers' webhooks", endpoint_actions },
    { "bulk", "see, stop or resume a change of many tasks", bulk_actions },
    { 0 },
};

static const struct client_command *command_named(const struct client_command *table, const char *name)
{
    for (; table->name != NULL; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

static const struct topic *topic_named(const char *name)
{
    for (const struct topic *topic = topics; topic->name != NULL; topic++) {
        const char *ending = string_after(name, topic->name);

        if (ending != NULL && (*ending == '\0' || strcmp(ending, "s") == 0))
            return topic;
    }
    return NULL;
}

bool cli_has_command(const char *name)
{
    return command_named(task_commands, name) != NULL || topic_named(name) != NULL;
}

static void print_table(FILE *out, const struct client_command *table)
{
    for (; table->name != NULL; table++)
        fprintf(out, "  %-10s  %s\n", table->name, table->purpose);
}

void cli_print_commands(FILE *out)
{
    print_table(out, task_commands);
    for (const struct topic *topic = topics; topic->name != NULL; topic++)
        fprintf(out, "  %-10s  %s\n", topic->name, topic->purpose);
}

static enum verdict print_help(const struct client_command *command, const char *name, struct flag_set flags)
{
    printf("usage: taskwell %s [FLAGS] %s\n\n%s\nExamples:\n%s", name, command->arguments, command->details,
           command->examples);
    options_print(stdout, flags);
    if (command->needs_no_daemon)
        puts("\nExit status: 0 all agrees with the settings, 1 something does not, 2 bad usage.");
    else
        puts("\nA tenant's token goes in TASK_TOKEN.\n"
             "Exit status: 0 done, 1 refused, 2 bad usage, 3 daemon unavailable;\n"
             "after --wait also 4 Failed or Cancelled, 5 Unknown or still open.");
    return VERDICT_DONE;
}

/* `words` follow the command's name. */
static enum verdict run(const struct client_command *command, const char *name, int count, char **words)
{
    struct cli_options options = { .command = name };
    struct flag_set flags = { 0 };
    struct problem problem;

    flag_set_add(&flags, command->flags);
    flag_set_add(&flags, command->needs_no_daemon ? FLAGS(FLAG(HELP)) : FLAGS(COMMON_FLAGS));
    if (!options_parse(&options, flags, count, words, &problem) || !pages_check(&options, &problem))
        return report_usage("--help lists the flags.", "%s", problem.detail);
    if (options.value[FLAG_HELP])
        return print_help(command, name, flags);
    if (*command->arguments == '\0' && options.word_count > 0)
        return report_usage(NULL, "%s does not take \"%s\"", name, options.words[0]);
    if (command->takes_a_name && options.word_count != 1)
        return report_usage(NULL, "%s takes exactly this: %s", name, command->arguments);

    struct remote *remote = remote_new(&options);
    enum verdict verdict = command->run(remote, &options);
    remote_free(remote);
    return verdict;
}

/* With no action, a topic lists what it has. */
static enum verdict run_action(const struct topic *topic, int count, char **words)
{
    bool has_action = count > 0 && words[0][0] != '-';
    const struct client_command *action = command_named(topic->actions, has_action ? words[0] : "list");
    char name[64];

    if (action == NULL || (count > 0 && (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0))) {
        FILE *out = action ? stdout : stderr;

        if (action == NULL)
            report("%s has no action \"%s\"", topic->name, words[0]);
        fprintf(out, "usage: taskwell %s ACTION [FLAGS]\n\nActions:\n", topic->name);
        print_table(out, topic->actions);
        fprintf(out, "\n`taskwell %s ACTION --help` lists an action's flags.\n", topic->name);
        return action ? VERDICT_DONE : VERDICT_USAGE;
    }
    snprintf(name, sizeof name, "%s %s", topic->name, action->name);
    return run(action, name, count - has_action, words + has_action);
}

int cli_main(int argc, char **argv)
{
    const struct client_command *command = command_named(task_commands, argv[0]);

    setlocale(LC_CTYPE, "C.UTF-8"); /* for the width of characters in tables */

    enum verdict verdict = command ? run(command, argv[0], argc - 1, argv + 1)
                                   : run_action(topic_named(argv[0]), argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        report("could not write the output: %s", strerror(errno));
        verdict = report_worse(verdict, VERDICT_REFUSED);
    }
    return (int)verdict;
}
