#include "task/permit.h"

#include <fnmatch.h>

#include "task/kind.h"

static bool is_listed(const struct words *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

const struct supplier *permit_supplier(const struct settings *settings, const char *tenant, const char *name)
{
    const struct tenant *user = settings_tenant(settings, tenant);
    const struct supplier *supplier = settings_supplier(settings, name);

    if (user == NULL || supplier == NULL)
        return NULL;
    return (settings->open ? supplier->loopback : is_listed(&user->suppliers, name)) ? supplier : NULL;
}

const struct command *permit_command(const struct settings *settings, const char *tenant, const char *name)
{
    const struct tenant *user = settings_tenant(settings, tenant);
    const struct command *command = settings_command(settings, name);

    return user != NULL && command != NULL && !settings->open && is_listed(&user->commands, name) ? command
                                                                                                  : NULL;
}

/* One answer for both causes, so that no tenant learns what the others have. */
static bool forbid(const struct settings *settings, const struct task *task, const char *thing,
                   const char *name, struct problem *problem)
{
    problem_set(problem, 403, "not_allowed",
                "%s \"%.80s\" is not configured, or not allowed for tenant \"%s\"", thing, name,
                task->tenant);
    return problem_hint(
        problem, settings->open ? "Without a [tenant] section, only suppliers on loopback can be used."
                                : "It needs a section of its own, and the tenant's section must list it.");
}

bool permit_task(const struct settings *settings, const struct task *task, struct problem *problem)
{
    const struct draft *draft = &task->draft;

    if (!task->valid)
        return problem_set(problem, 400, "invalid_task", "the stored draft is not valid");
    if (draft->to != NULL && permit_supplier(settings, task->tenant, draft->to) == NULL)
        return forbid(settings, task, "supplier", draft->to, problem);
    if (draft->command != NULL && permit_command(settings, task->tenant, draft->command) == NULL)
        return forbid(settings, task, "command", draft->command, problem);
    if (draft->notify != NULL) {
        const struct supplier *receiver = permit_supplier(settings, task->tenant, draft->notify);

        if (receiver == NULL)
            return forbid(settings, task, "supplier", draft->notify, problem);
        if (receiver->contract != CONTRACT_WEBHOOK)
            return problem_set(problem, 400, "invalid_task",
                               "field \"notify\" names supplier \"%s\", whose contract is not \"webhook\"",
                               receiver->name);
    }
    return draft->kind->check == NULL || draft->kind->check(settings, task, problem);
}
