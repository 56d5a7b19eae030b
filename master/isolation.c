#include "master/isolation.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "action/program.h"
#include "action/sandbox.h"
#include "base/memory.h"
#include "master/database_trial.h"
#include "master/process.h"

enum { TRIAL_MILLISECONDS = 30000 };

static bool choose(struct command *command, const struct account *workers, struct account *account,
                   struct problem *problem)
{
    if (command->user == NULL && geteuid() != 0) {
        command->isolation = ISOLATION_SANDBOX;
        return true;
    }
    if (!(command->user ? account_named(command->user, account, problem)
                        : account_for_commands(account, problem)))
        return false;
    if (command->user == NULL && account->uid == workers->uid) {
        problem_say(problem, "it would run as the workers' user \"%s\"", account->name);
        return problem_hint(problem, "Set `user` in its section, or another `user` in [server].");
    }
    if (command->user == NULL)
        account->uid = account_id_for_tenant(""); /* in the trials, it stands for every tenant's */
    command->isolation = account->uid == workers->uid ? ISOLATION_NONE : ISOLATION_ACCOUNT;
    return true;
}

static bool tenants_have_own_ids(const struct catalog *catalog, struct problem *problem)
{
    uid_t *ids = memory_new(catalog->tenant_count, sizeof *ids);
    const char *other = NULL;

    for (size_t i = 0; other == NULL && i < catalog->tenant_count; i++) {
        const struct passwd *user = getpwuid(ids[i] = account_id_for_tenant(catalog->tenants[i].name));

        other = user ? user->pw_name : NULL;
        for (size_t j = 0; j < i; j++)
            if (ids[j] == ids[i])
                other = catalog->tenants[j].name;
        if (other != NULL)
            problem_say(problem, "tenant \"%s\" would share the user id %u with \"%s\"",
                        catalog->tenants[i].name, ids[i], other);
    }
    free(ids);
    return other == NULL ||
           problem_hint(problem, "Rename the tenant, or set `user` in the command's section.");
}

/* A device, such as /dev/null for a log, keeps nothing of ours. */
static const char *first_open(const struct words *paths, int mode)
{
    struct stat status;

    for (size_t i = 0; i < paths->count; i++)
        if (access(paths->items[i], mode) == 0 && stat(paths->items[i], &status) == 0 &&
            !S_ISCHR(status.st_mode))
            return paths->items[i];
    return NULL;
}

static bool is_shut_out(const void *arg, struct problem *problem)
{
    const struct private_paths *paths = arg;
    const char *readable = first_open(&paths->secret, R_OK), *writable = first_open(&paths->own, W_OK);

    if (readable == NULL && writable == NULL)
        return true;
    problem_say(problem, "its user could %s \"%s\"", readable ? "read" : "write to",
                readable ? readable : writable);
    return problem_hint(problem,
                        "Close that to other users, as with chmod o-rw, or give the command another `user`.");
}

static bool try_account(const struct account *account, const struct private_paths *paths,
                        struct problem *problem)
{
    if (process_run_as(account, is_shut_out, paths, problem))
        return true;
    return problem_hint(problem, problem->hint
                                     ? problem->hint
                                     : "Set `user` in its section to an account that root can become.");
}

/* What went wrong, or nothing. */
static void run_in_sandbox(const struct words *hidden, struct buffer *complaint)
{
    struct command trial = { .isolation = ISOLATION_SANDBOX, .hidden = hidden };
    struct program program;
    char errors[256];

    words_add(&trial.argv, span_of("true"));
    int error = program_start(&program, &trial, (char *[]){ NULL }, span_of(NULL));
    if (error != 0) {
        buffer_printf(complaint, SANDBOX_PROGRAM ": %s", strerror(error));
    } else if (poll(&(struct pollfd){ .fd = program.ended, .events = POLLIN }, 1, TRIAL_MILLISECONDS) != 1) {
        buffer_add_string(complaint, SANDBOX_PROGRAM " hangs");
    } else {
        ssize_t size = read(program.errors, errors, sizeof errors);
        struct span said = span_trim((struct span){ errors, size > 0 ? (size_t)size : 0 });
        struct program_end end = program_reap(&program, said);

        if (end.error != 0 || end.status != 0)
            buffer_add_span(complaint, said.size > 0 ? said : span_of("nothing runs in it"));
    }
    program_release(&program);
    words_free(&trial.argv);
}

static bool try_sandbox(const struct words *hidden, struct problem *problem)
{
    struct buffer complaint = { 0 };

    run_in_sandbox(hidden, &complaint);
    if (complaint.size == 0)
        return true;
    problem_say(problem, "no sandbox can keep it from the store and the secrets (%s)", complaint.bytes);
    buffer_free(&complaint);
    return problem_hint(problem,
                        "Install bubblewrap and allow it user namespaces, or start taskwell as root. "
                        "To trust the command with all that the daemon has, set `user` in its "
                        "section to the daemon's own.");
}

static bool was_tried(const struct isolation_plan *plan, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (plan->catalog->commands[i].isolation == plan->catalog->commands[index].isolation &&
            plan->accounts[i].uid == plan->accounts[index].uid)
            return true;
    return false;
}

static bool plan_command(struct isolation_plan *plan, size_t index, const struct account *workers,
                         const struct private_paths *paths, const char *db_url, struct problem *problem)
{
    struct command *command = &plan->catalog->commands[index];

    if (!choose(command, workers, &plan->accounts[index], problem))
        return false;
    command->hidden = &plan->hidden;
    plan->needs_spawner |= command->isolation == ISOLATION_ACCOUNT;
    if (command->isolation == ISOLATION_NONE || was_tried(plan, index))
        return true;
    if (command->isolation == ISOLATION_SANDBOX)
        return try_sandbox(&plan->hidden, problem) &&
               (db_url == NULL || database_is_closed_to(workers, true, db_url, problem));

    const struct account *account = &plan->accounts[index];
    return account->uid == 0 || ((command->user != NULL || tenants_have_own_ids(plan->catalog, problem)) &&
                                 try_account(account, paths, problem) &&
                                 (db_url == NULL || database_is_closed_to(account, false, db_url, problem)));
}

static void hide(struct isolation_plan *plan, const struct words *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        words_add(&plan->hidden, span_of(paths->items[i]));
}

bool isolation_plan(struct isolation_plan *plan, struct catalog *catalog, const struct account *workers,
                    const struct private_paths *paths, const char *db_url, struct problem *problem)
{
    *plan = (struct isolation_plan){ .catalog = catalog,
                                     .accounts = memory_new(catalog->command_count, sizeof *plan->accounts) };
    hide(plan, &paths->secret);
    hide(plan, &paths->own);
    hide(plan, &paths->sockets);
    hide(plan, &paths->folders);
    for (size_t i = 0; i < catalog->command_count; i++) {
        struct problem cause;

        if (!plan_command(plan, i, workers, paths, db_url, &cause)) {
            problem_say(problem, "command \"%s\": %s", catalog->commands[i].name, cause.detail);
            return problem_hint(problem, cause.hint);
        }
    }
    return true;
}

void isolation_free(struct isolation_plan *plan)
{
    for (size_t i = 0; plan->catalog != NULL && i < plan->catalog->command_count; i++)
        account_free(&plan->accounts[i]);
    free(plan->accounts);
    words_free(&plan->hidden);
}

void isolation_attach(struct isolation_plan *plan, int spawner, int state_folder)
{
    char *state_dir = string_format("/proc/self/fd/%d", state_folder);

    words_add(&plan->hidden, span_of(state_dir));
    free(state_dir);
    for (size_t i = 0; plan->catalog != NULL && i < plan->catalog->command_count; i++)
        plan->catalog->commands[i].spawner = spawner;
}
