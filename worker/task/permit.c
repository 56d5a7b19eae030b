#include "task/permit.h"

#include "task/kind.h"

/* One answer for both causes, so that no tenant learns what the others have. */
static bool forbid(const struct catalog *catalog, const struct task *task, const char *thing,
                   const char *name, struct problem *problem)
{
    problem_set(problem, 403, "not_allowed",
                "%s \"%.80s\" is not configured, or not allowed for tenant \"%s\"", thing, name,
                task->tenant);
    return problem_hint(
        problem, catalog->open ? "Without a [tenant] section, only suppliers on loopback can be used."
                               : "It needs a section of its own, and the tenant's section must list it.");
}

bool permit_task(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    const struct draft *draft = &task->draft;

    if (!task->valid)
        return problem_set(problem, 400, "invalid_task", "the stored draft is not valid");
    if (draft->to != NULL && catalog_supplier_for(catalog, task->tenant, draft->to) == NULL)
        return forbid(catalog, task, "supplier", draft->to, problem);
    if (draft->command != NULL && catalog_command_for(catalog, task->tenant, draft->command) == NULL)
        return forbid(catalog, task, "command", draft->command, problem);
    if (draft->notify != NULL) {
        const struct supplier *receiver = catalog_supplier_for(catalog, task->tenant, draft->notify);

        if (receiver == NULL)
            return forbid(catalog, task, "supplier", draft->notify, problem);
        if (receiver->contract != CONTRACT_WEBHOOK)
            return problem_set(problem, 400, "invalid_task",
                               "field \"notify\" names supplier \"%s\", whose contract is not \"webhook\"",
                               receiver->name);
    }
    return draft->kind->check == NULL || draft->kind->check(catalog, task, problem);
}
