#include "master/cli/cli.h"

#include <errno.h>
#include <locale.h>
#include <string.h>

#include "base/memory.h"
#include "master/cli/commands.h"
#include "master/cli/pages.h"

#define WAIT_FLAGS (FLAG(WAIT) | FLAG(TIMEOUT))
#define LIST_FLAGS (FILTER_FLAGS | FLAG(LIMIT) | FLAG(ALL))
#define PAUSE_FLAGS (FLAG(OF_SUPPLIER) | FLAG(OF_COMMAND))
#define BULK_FLAGS (LIST_FLAGS | FLAG(DRY_RUN))

static const struct client_command {
    const char *name, *arguments, *purpose;
    cli_command_fn *run;
    uint64_t flags;
    bool needs_no_daemon;
    const char *details, *examples;
} commands[] = {
    {
        .name = "submit",
        .arguments = "[TEXT | --file FILE]",
        .purpose = "submit a task, or a file of them",
        .run = cli_submit,
        .flags = DRAFT_FLAGS | FLAG(FILE) | FLAG(DRY_RUN) | WAIT_FLAGS,
        .details =
            "Submits one task, or every draft in a file or on standard input. A bad draft is named by\n"
            "its line and does not stop the others. Submitting a file twice makes no task twice.\n"
            "--dry-run only checks the input, and needs no daemon.\n",
        .examples =
            "  taskwell submit hello --wait\n"
            "  taskwell submit --id A-1 --to acme --order-id A-1 --payload '{\"order_id\": \"A-1\"}'\n"
            "  taskwell submit --file orders.jsonl --dry-run\n",
    },
    {
        .name = "get",
        .arguments = "ID...",
        .purpose = "show a task and its attempts",
        .run = cli_get,
        .flags = WAIT_FLAGS,
        .details = "Shows each task, with its calls to the supplier as a timeline.\n",
        .examples = "  taskwell get A-1\n"
                    "  taskwell get A-1 --timeout 1m --json\n",
    },
    {
        .name = "list",
        .arguments = "[FILTERS]",
        .purpose = "list tasks, newest first",
        .run = cli_list,
        .flags = LIST_FLAGS,
        .details = "Lists the newest 50 tasks that pass every filter, or as many as --limit or --all say.\n",
        .examples = "  taskwell list --needs-person --to acme\n"
                    "  taskwell list --state failed --since 2h --all --json\n",
    },
    {
        .name = "summary",
        .arguments = "",
        .purpose = "count the open tasks by supplier, state and reason",
        .run = cli_summary,
        .details = "Counts the tasks that are not finished, and those among them that need a person.\n",
        .examples = "  watch taskwell summary\n",
    },
    {
        .name = "cancel",
        .arguments = "ID... | FILTERS | --all",
        .purpose = "cancel tasks",
        .run = cli_cancel,
        .flags = BULK_FLAGS,
        .details =
            "Cancels the named tasks, or the open ones that pass every filter, and shows how they stand.\n"
            "A finished task stays as it is. An order in doubt stays Unknown until the supplier answers.\n",
        .examples = "  taskwell cancel A-1\n"
                    "  taskwell cancel --label import:march --dry-run\n",
    },
    {
        .name = "resolve",
        .arguments = "ACTION ID... | FILTERS | --all",
        .purpose = "decide about Unknown tasks",
        .run = cli_resolve,
        .flags = BULK_FLAGS | FLAG(REFERENCE) | FLAG(NOTE) | FLAG(FORCE) | FLAG(ATTEMPT),
        .details = "Acts on the named tasks, or on the Unknown ones that pass every filter. The actions:\n"
                   "  query     ask the supplier again now; start with this\n"
                   "  confirm   record that the supplier has the order\n"
                   "  resend    permit one more send, under the same key\n"
                   "  abandon   close the task as having had no effect\n"
                   "  reject    record that the supplier refused the order\n"
                   "The last three are refused as unsafe where they could order twice or be proved wrong.\n"
                   "After a forced resend, forcing that task again takes --attempt, and filters skip it.\n",
        .examples = "  taskwell resolve query --to acme --needs-person\n"
                    "  taskwell resolve resend --to acme --needs-person --dry-run\n"
                    "  taskwell resolve confirm A-1 --reference S-77 --note 'seen in their portal'\n",
    },
    {
        .name = "retry",
        .arguments = "ID... | FILTERS | --all",
        .purpose = "submit failed or cancelled tasks again",
        .run = cli_retry,
        .flags = BULK_FLAGS | FLAG(FORCE),
        .details =
            "Submits each task's draft again as ID~retry, so asking twice makes one task. Filters select\n"
            "Failed tasks, unless you add --state cancelled, and the oldest goes first. They leave out what\n"
            "was retried already, and what was rejected, withdrawn or abandoned unless --reason names it.\n"
            "A task that a callback has contradicted is retried only by name, with --force.\n",
        .examples = "  taskwell retry A-1\n"
                    "  taskwell retry --to acme --since 1d --dry-run\n",
    },
    {
        .name = "suppliers",
        .arguments = "",
        .purpose = "show each supplier's health, pause and open tasks",
        .run = cli_suppliers,
        .details =
            "Sends and queries are up or down apart. An ailing supplier is down, or its latest send\n"
            "timed out, so it gets few slots. Health and slots are those of the daemon that answers.\n",
        .examples = "  watch taskwell suppliers\n",
    },
    {
        .name = "pause",
        .arguments = "NAME",
        .purpose = "hold back a supplier's or a command's tasks",
        .run = cli_pause,
        .flags = PAUSE_FLAGS,
        .details =
            "Pauses the supplier of that name, or else the command, for every tenant and on every host.\n"
            "Its tasks are still accepted, and wait. The pause outlasts restarts. It takes an admin.\n",
        .examples = "  taskwell pause acme\n"
                    "  taskwell pause --command backup\n",
    },
    {
        .name = "resume",
        .arguments = "NAME",
        .purpose = "end a pause",
        .run = cli_resume,
        .flags = PAUSE_FLAGS,
        .details = "Ends the pause of the supplier of that name, or else of the command. It takes an admin,\n"
                   "and does not override `paused = yes` in the settings.\n",
        .examples = "  taskwell resume acme\n",
    },
    {
        .name = "try",
        .arguments = "SUPPLIER",
        .purpose = "place a real order, to see whether a supplier's settings fit",
        .run = cli_try,
        .flags =
            FLAG(ORDER_ID) | FLAG(PARAM) | FLAG(PAYLOAD) | FLAG(TRACEPARENT) | FLAG(TWICE) | FLAG(CONFIG),
        .needs_no_daemon = true,
        .details =
            "Places a real order, then queries it and one that does not exist. Shows each exchange without\n"
            "secrets, and says which setting disagrees with it. It needs no daemon and stores nothing.\n"
            "The same order id, params and payload give the same key.\n",
        .examples = "  taskwell try acme --order-id T-1 --payload '{\"order_id\": \"T-1\"}' --twice\n",
    },
};

static const struct client_command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            return &commands[i];
    return NULL;
}

bool cli_has_command(const char *name)
{
    return command_named(name) != NULL;
}

void cli_print_commands(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].purpose);
}

static uint64_t flags_of(const struct client_command *command)
{
    return command->flags | (command->needs_no_daemon ? FLAG(HELP) : COMMON_FLAGS);
}

static enum verdict print_help(const struct client_command *command)
{
    printf("usage: taskwell %s [FLAGS] %s\n\n%s\nExamples:\n%s", command->name, command->arguments,
           command->details, command->examples);
    options_print(stdout, "The task", command->flags & DRAFT_FLAGS);
    options_print(stdout, "Filters", command->flags & FILTER_FLAGS);
    options_print(stdout, "Flags", flags_of(command) & ~(DRAFT_FLAGS | FILTER_FLAGS));
    if (command->needs_no_daemon)
        puts("\nExit status: 0 all agrees with the settings, 1 something does not, 2 bad usage.");
    else
        puts("\nA tenant's token goes in TASK_TOKEN.\n"
             "Exit status: 0 done, 1 refused, 2 bad usage, 3 daemon unavailable;\n"
             "after --wait also 4 Failed or Cancelled, 5 Unknown or still open.");
    return VERDICT_DONE;
}

static enum verdict run(const struct client_command *command, int argc, char **argv)
{
    struct cli_options options;
    struct problem problem;

    if (!options_parse(&options, flags_of(command), argc, argv, &problem) || !pages_check(&options, &problem))
        return report_usage("--help lists the flags.", "%s", problem.detail);
    if (options.value[FLAG_HELP])
        return print_help(command);

    struct remote *remote = remote_new(&options);
    enum verdict verdict = command->run(remote, &options);
    remote_free(remote);
    return verdict;
}

int cli_main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* for the width of characters in tables */

    enum verdict verdict = run(command_named(argv[0]), argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        report("could not write the output: %s", strerror(errno));
        verdict = report_worse(verdict, VERDICT_REFUSED);
    }
    return (int)verdict;
}
