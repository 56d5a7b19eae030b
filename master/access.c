#include "master/access.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "master/process.h"

static bool can_read(const char *path, struct problem *problem)
{
    return path == NULL || access(path, R_OK) == 0 ||
           problem_say(problem, "could not read \"%s\": %s", path, strerror(errno));
}

static bool can_read_files(const void *arg, struct problem *problem)
{
    const struct settings *settings = arg;

    for (size_t i = 0; i < settings->catalog.supplier_count; i++) {
        const struct supplier *supplier = &settings->catalog.suppliers[i];

        if (!can_read(supplier->ca_file, problem) || !can_read(supplier->client_cert, problem) ||
            !can_read(supplier->client_key, problem))
            return problem_hint(problem, "Let that user read the file and enter the folders above it.");
    }
    return true;
}

static void try_secret(void *arg, struct secret *secret)
{
    struct problem *problem = arg;

    if (!can_read(secret_path(secret), problem))
        problem_hint(problem,
                     "Let that user read the secret, or run `taskwell reload` each time it changes.");
}

static bool can_read_secrets(const void *arg, struct problem *problem)
{
    problem->hint = NULL;
    settings_each_secret(arg, try_secret, problem);
    return problem->hint == NULL;
}

static bool check(job_fn *job, const struct settings *settings, const struct account *account,
                  struct problem *problem)
{
    if (account->uid == geteuid() || process_run_as(account, job, settings, problem))
        return true;

    const char *hint = problem->hint;
    problem_say(problem, "workers run as user \"%s\", and %s", account->name, problem->detail);
    return problem_hint(problem, hint);
}

bool access_check_files(const struct settings *settings, const struct account *account,
                        struct problem *problem)
{
    return check(can_read_files, settings, account, problem);
}

bool access_check_secrets(const struct settings *settings, const struct account *account,
                          struct problem *problem)
{
    return check(can_read_secrets, settings, account, problem);
}
