/* master/cli/command_table.c - the commands of one word, with their flags and their help. */
#include "master/cli/commands.h"

#define WAIT_FLAGS FLAG(WAIT), FLAG(TIMEOUT)
#define LIST_FLAGS FILTER_FLAGS, FLAG(LIMIT), FLAG(ALL)
#define PAUSE_FLAGS FLAG(OF_SUPPLIER), FLAG(OF_COMMAND)
#define BULK_FLAGS LIST_FLAGS, FLAG(DRY_RUN)

const struct client_command task_commands[] = {
    {
        .name = "submit",
        .arguments = "[TEXT | --file FILE]",
        .purpose = "submit a task, or a file of them",
        .run = cli_submit,
        .flags = FLAGS(DRAFT_FLAGS, FLAG(FILE), FLAG(ATOMIC), FLAG(DRY_RUN), WAIT_FLAGS),
        .details =
            "Submits one task, or every draft in a file or on standard input. A bad draft is named by\n"
            "its line and does not stop the others. Submitting a file twice makes no task twice.\n"
            "--dry-run only checks the input, and needs no daemon.\n",
        .examples =
            "  taskwell submit hello --wait\n"
            "  taskwell submit --id A-1 --to acme --order-id A-1 --payload '{\"order_id\": \"A-1\"}'\n"
            "  taskwell submit --queue mail --payload '{\"to\": \"ada@example.com\"}' --after A-1\n"
            "  taskwell submit --type order.paid --account cus_1 --payload '{\"order\": \"A-1\"}'\n"
            "  taskwell submit --file orders.jsonl --dry-run\n",
    },
    {
        .name = "get",
        .arguments = "ID...",
        .purpose = "show a task and its attempts",
        .run = cli_get,
        .flags = FLAGS(WAIT_FLAGS),
        .details =
            "Shows each task, with its attempts as a timeline. With it come the other tasks of its order,\n"
            "the tasks that come after it, and an event's deliveries.\n",
        .examples = "  taskwell get A-1\n"
                    "  taskwell get A-1 --timeout 1m --json\n",
    },
    {
        .name = "list",
        .arguments = "[FILTERS]",
        .purpose = "list tasks, newest first",
        .run = cli_list,
        .flags = FLAGS(LIST_FLAGS, FLAG(ONLY_COUNT)),
        .details = "Lists the newest 50 tasks that pass every filter, or as many as --limit or --all say.\n",
        .examples = "  taskwell list --needs-person --to acme\n"
                    "  taskwell list --state failed --finished-since 1h --count\n",
    },
    {
        .name = "flow",
        .arguments = "ID",
        .purpose = "draw the flow that a task belongs to",
        .run = cli_flow,
        .takes_a_name = true,
        .details = "Draws the tasks that `after` connects with this one, each with its state. A task stands\n"
                   "under the newest of those that it comes after.\n",
        .examples = "  watch taskwell flow A-1\n",
    },
    {
        .name = "sequences",
        .arguments = "",
        .purpose = "show the sequences that hold tasks back",
        .run = cli_sequences,
        .details = "Shows up to 100, the longest wait first, each with the task that the others wait for.\n",
        .examples = "  taskwell sequences\n",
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
        .name = "doctor",
        .arguments = "",
        .purpose = "name whatever needs attention",
        .run = cli_doctor,
        .details =
            "Says what is wrong or held up, the gravest first, and what to do. It exits 1 if it finds\n"
            "anything. An admin is told of all tenants, and of the database server.\n",
        .examples = "  taskwell doctor\n",
    },
    {
        .name = "cancel",
        .arguments = "ID... | FILTERS | --all",
        .purpose = "cancel tasks",
        .run = cli_cancel,
        .flags = FLAGS(BULK_FLAGS),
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
        .flags = FLAGS(BULK_FLAGS, FLAG(REFERENCE), FLAG(NOTE), FLAG(FORCE), FLAG(ATTEMPT), WAIT_FLAGS),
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
        .flags = FLAGS(BULK_FLAGS, FLAG(FORCE), WAIT_FLAGS),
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
        .flags = FLAGS(PAUSE_FLAGS),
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
        .flags = FLAGS(PAUSE_FLAGS),
        .details = "Ends the pause of the supplier of that name, or else of the command. It takes an admin,\n"
                   "and does not override `paused = yes` in the settings.\n",
        .examples = "  taskwell resume acme\n",
    },
    {
        .name = "work",
        .arguments = "QUEUE -- PROGRAM [ARGS]",
        .purpose = "run a program for each job of a queue",
        .run = cli_work,
        .flags = FLAGS(FLAGS_BETWEEN(CONCURRENCY, RUN_TIMEOUT)),
        .details =
            "The program gets the payload on standard input, and the job's id in TASKWELL_ID. If it exits\n"
            "with 0, its output is the result. The worker waits for a daemon that is away. On SIGTERM or\n"
            "SIGINT it finishes the jobs that it has, and a second signal cuts them off.\n",
        .examples = "  taskwell work mail --concurrency 8 -- ./send-mail --from shop@example.com\n",
    },
    {
        .name = "try",
        .arguments = "SUPPLIER",
        .purpose = "place a real order, to see whether a supplier's settings fit",
        .run = cli_try,
        .flags =
            FLAGS(FLAG(ORDER_ID), FLAG(PARAM), FLAG(PAYLOAD), FLAG(TRACEPARENT), FLAG(TWICE), FLAG(CONFIG)),
        .needs_no_daemon = true,
        .details =
            "Places a real order, then queries it and one that does not exist. Shows each exchange without\n"
            "secrets, and says which setting disagrees with it. It needs no daemon and stores nothing.\n"
            "The same order id, params and payload give the same key.\n",
        .examples = "  taskwell try acme --order-id T-1 --payload '{\"order_id\": \"T-1\"}' --twice\n",
    },
    { 0 },
};
