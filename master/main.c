#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/flags.h"
#include "base/memory.h"
#include "base/version.h"
#include "master/cli/cli.h"
#include "master/commands.h"
#include "master/installed.h"

static const struct daemon_command {
    const char *name;
    command_fn *run;
    const char *help;
} commands[] = {
    { "start", command_start, "start the daemon, and return once it serves" },
    { "stop", command_stop, "stop the daemon gracefully, and wait for its end" },
    { "reload", command_reload, "apply changed settings, without dropping anything" },
    { "status", command_status, "say where the daemon runs, or exit 3" },
    { "migrate", command_migrate, "create or upgrade the schema in the database" },
    { "check", command_check, "validate the settings" },
    { "upgrade", command_upgrade, "move the private store to the newest PostgreSQL that is installed" },
};

static void print_overview(FILE *out)
{
    fputs("usage: taskwell COMMAND [FLAGS]\n\n"
          "Runs tasks and delivers orders durably, on PostgreSQL.\n\n"
          "The daemon on this host:\n",
          out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-10s  %s\n", commands[i].name, commands[i].help);
    fputs("\nIts client:\n", out);
    cli_print_commands(out);
    fputs("\nExamples:\n"
          "  taskwell start\n"
          "  taskwell submit --wait hello\n"
          "  taskwell stop\n\n"
          "`taskwell COMMAND --help` lists a command's flags, and `taskwell --version` gives the version.\n",
          out);
}

static void print_help(const struct daemon_command *command)
{
    printf("usage: taskwell %s [FLAGS]\n\n  %s\n\nFlags:\n", command->name, command->help);
    if (command->run == command_start)
        fputs("  --foreground           Stay attached, and log to standard error.\n"
              "  --ephemeral            Use a throwaway store that is gone at exit, whatever db_url says.\n",
              stdout);
    if (command->run == command_migrate)
        fputs("  --nothing-lost         Vouch that the database was moved here with all its commits.\n"
              "  --rewound              Declare that the database went back in time, as after a restore.\n",
              stdout);
    settings_print_flags(stdout);
}

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

enum own_flag { FOREGROUND, EPHEMERAL, NOTHING_LOST, REWOUND };

static bool take_flag(void *arg, int flag, char *value, struct problem *problem)
{
    struct options *options = arg;

    (void)problem;
    options->foreground |= flag == FOREGROUND;
    options->ephemeral |= flag == EPHEMERAL;
    options->nothing_lost |= flag == NOTHING_LOST;
    options->rewound |= flag == REWOUND;
    if (value != NULL) /* The settings judge the rest, at each reload too. */
        options->flags[options->flag_count++] = value;
    return true;
}

/* Every command takes the flags of `start`, so that one list of them can serve them all. */
static int run(const struct daemon_command *command, int count, char **words)
{
    struct option known[] = { { "foreground", .val = FOREGROUND },
                              { "ephemeral", .val = EPHEMERAL },
                              { "nothing-lost", .val = NOTHING_LOST },
                              { "rewound", .val = REWOUND },
                              { 0 } };
    struct options options = { .flags = words };
    struct problem problem;

    for (int i = 0; i < count; i++) {
        if (is_help(words[i])) {
            print_help(command);
            return EXIT_SUCCESS;
        }
    }
    if (command->run != command_migrate)
        known[NOTHING_LOST] = (struct option){ 0 };
    int status = flags_parse(known, count, words, take_flag, &options, &problem)
                     ? command->run(&options, &problem)
                     : EXIT_FAILURE;
    if (status == EXIT_FAILURE)
        command_complain("", &problem);
    return status;
}

/* Otherwise a socket could get the number of standard error, and the log with it. */
static void fill_standard_descriptors(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

/* A file that is there but closed to us is an error later, and no reason to go on without settings. */
static void default_to_installed_settings(void)
{
    if (access(installed_settings, F_OK) == 0 || errno != ENOENT)
        setenv("TASK_CONFIG", installed_settings, false);
}

int main(int argc, char **argv)
{
    struct problem problem;

    fill_standard_descriptors();
    default_to_installed_settings();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (is_help(name) || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(name, "--version") == 0 || strcmp(name, "version") == 0) {
        puts("taskwell " TASKWELL_VERSION);
        return EXIT_SUCCESS;
    }
    if (cli_has_command(name))
        return cli_main(argc - 1, argv + 1);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return run(&commands[i], argc - 2, argv + 2);

    problem_say(&problem, "unknown command \"%s\"", name);
    problem_hint(&problem, "The command comes first, then its flags. `taskwell --help` lists the commands.");
    command_complain("", &problem);
    return EXIT_USAGE;
}
