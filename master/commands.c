#include "master/commands.h"

#include <stdlib.h>

#include "master/cli/report.h"
#include "master/daemon.h"
#include "master/launcher.h"
#include "master/pid_file.h"
#include "master/postgres/postgres.h"
#include "master/postgres/schema.h"
#include "master/postgres/upgrade.h"
#include "master/process.h"

void command_complain(const char *prefix, const struct problem *problem)
{
    report("%s%s", prefix, problem->detail);
    report_hint(problem->hint);
}

static void say_which_settings(const struct settings *settings)
{
    printf("settings: %s\n", settings->file ? settings->file : "no file");
}

static struct config *load_and_warn(const struct options *options, struct problem *problem)
{
    process_block_signals();

    struct config *config = config_load(options, problem);
    if (config != NULL && config->warning.code != NULL)
        command_complain("warning: ", &config->warning);
    return config;
}

static int run_as_master(const struct options *options, struct config *config, int channel,
                         struct problem *problem)
{
    if (daemon_run(options, config, &channel, problem))
        return EXIT_SUCCESS;
    if (channel < 0)
        return EXIT_FAILURE;
    launcher_release(&channel, problem);
    exit(EXIT_FAILURE); /* The launcher says why. */
}

int command_start(const struct options *options, struct problem *problem)
{
    struct config *config = load_and_warn(options, problem);
    int channel = -1;

    if (config == NULL)
        return EXIT_FAILURE;
    bool good = options->foreground || launcher_detach(&channel, problem);
    if (options->foreground || channel >= 0)
        return run_as_master(options, config, channel, problem);

    config_free(config);
    return good && command_status(options, problem) != EXIT_FAILURE ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool refuse_store_in_use(struct problem *problem)
{
    problem_say(problem, "the private store is in use");
    return problem_hint(problem, "Run `taskwell stop` first.");
}

static bool migrate_private_store(const struct server_settings *server, const struct account *account,
                                  enum past past, struct problem *problem)
{
    pid_t master;

    if (!pid_file_find(server, &master, problem))
        return false;
    if (master != 0 && past != PAST_UNSAID)
        return refuse_store_in_use(problem);
    if (master != 0) {
        puts("the private store is in use, and each start brings its schema up to date");
        return true;
    }
    struct state_dir *state_dir = state_dir_enter(server->state_dir, problem);
    struct postgres *postgres =
        state_dir
            ? postgres_open(&(struct postgres_setup){ state_dir, account, server->workers, STORE_LASTING },
                            problem)
            : NULL;
    bool done = postgres != NULL && schema_migrate(account, postgres_url(postgres), past, stdout, problem);

    postgres_close(postgres);
    state_dir_leave(state_dir);
    return done;
}

/* It connects as `user` where that is set, so that peer authentication gives the workers' role. */
static bool migrate(const struct server_settings *server, enum past past, struct problem *problem)
{
    struct account account;

    if (server->db_url != NULL && server->user == NULL)
        return schema_migrate(NULL, server->db_url, past, stdout, problem);
    if (!account_find(server, &account, problem))
        return false;
    process_block_signals();

    bool done = server->db_url ? schema_migrate(&account, server->db_url, past, stdout, problem)
                               : migrate_private_store(server, &account, past, problem);
    account_free(&account);
    return done;
}

int command_migrate(const struct options *options, struct problem *problem)
{
    if (options->nothing_lost && options->rewound) {
        problem_say(problem, "flags --nothing-lost and --rewound say the opposite of each other");
        return EXIT_FAILURE;
    }

    enum past past = options->rewound        ? PAST_REWOUND
                     : options->nothing_lost ? PAST_NOTHING_LOST
                                             : PAST_UNSAID;
    struct settings *settings = settings_load(options->flag_count, options->flags, problem);

    if (settings == NULL)
        return EXIT_FAILURE;
    say_which_settings(settings);
    if (settings->server.db_url == NULL)
        printf("store:    private, in %s\n", settings->server.state_dir);

    bool done = migrate(&settings->server, past, problem);
    settings_free(settings);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool upgrade(const struct server_settings *server, struct problem *problem)
{
    struct account account;
    pid_t master;

    if (server->db_url != NULL) {
        problem_say(problem, "db_url is set, so there is no private store to upgrade");
        return problem_hint(problem, "`taskwell migrate` upgrades the schema in your own database.");
    }
    if (!pid_file_find(server, &master, problem) || (master != 0 && !refuse_store_in_use(problem)) ||
        !account_find(server, &account, problem))
        return false;
    process_block_signals();

    struct state_dir *state_dir = state_dir_enter(server->state_dir, problem);
    bool done = state_dir != NULL &&
                upgrade_private_store(
                    &(struct postgres_setup){ state_dir, &account, server->workers, STORE_LASTING }, problem);
    state_dir_leave(state_dir);
    account_free(&account);
    return done;
}

int command_upgrade(const struct options *options, struct problem *problem)
{
    struct settings *settings = settings_load(options->flag_count, options->flags, problem);

    if (settings == NULL)
        return EXIT_FAILURE;
    say_which_settings(settings);

    bool done = upgrade(&settings->server, problem);
    settings_free(settings);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_check(const struct options *options, struct problem *problem)
{
    struct config *config = load_and_warn(options, problem);

    if (config == NULL)
        return EXIT_FAILURE;
    const struct settings *settings = config->settings;
    say_which_settings(settings);
    printf("the settings are good (tenants: %zu, suppliers: %zu, commands: %zu)\n",
           settings->catalog.open ? 0 : settings->catalog.tenant_count, settings->catalog.supplier_count,
           settings->catalog.command_count);
    config_free(config);
    return EXIT_SUCCESS;
}
