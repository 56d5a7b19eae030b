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

bool permit_lane(const struct catalog *catalog, const char *tenant, const struct kind *kind,
                 const char *target)
{
    switch (kind->target) {
    case TARGET_SUPPLIER:
        return catalog_supplier_for(catalog, tenant, target) != NULL;
    case TARGET_COMMAND:
        return catalog_command_for(catalog, tenant, target) != NULL;
    case TARGET_ENDPOINT:
    case TARGET_NONE:
        break;
    }
    return kind->needs_endpoints ? catalog_allows_endpoints(catalog, tenant)
                                 : catalog_tenant(catalog, tenant) != NULL;
}

bool permit_endpoints(const struct catalog *catalog, const char *tenant, struct problem *problem)
{
    if (catalog_allows_endpoints(catalog, tenant))
        return true;
    problem_set(problem, 403, "not_allowed", "tenant \"%s\" may not have endpoints or events", tenant);
    return problem_hint(problem, "Set endpoints = yes in the tenant's section.");
}

/* A notice has no params, and taskwell writes its payload. */
static bool check_receiver(const struct supplier *receiver, struct problem *problem)
{
    const char *fault = receiver->contract != CONTRACT_WEBHOOK ? "whose contract is not \"webhook\""
                        : receiver->has_params                 ? "which needs params"
                        : receiver->key_in_body != NULL        ? "which has key_in_body"
                                                               : NULL;

    return fault == NULL || problem_set(problem, 400, "invalid_task",
                                        "field \"notify\" names supplier \"%s\", %s", receiver->name, fault);
}

bool permit_stored_task(const struct catalog *catalog, const struct task *task, bool notify_allowed,
                        struct problem *problem)
{
    const struct kind *kind = task->draft.kind;

    if (!task->valid)
        return problem_set(problem, 400, "invalid_task", "the stored draft is not valid");
    if (kind->needs_endpoints && !permit_endpoints(catalog, task->tenant, problem))
        return false;
    if (kind->target != TARGET_NONE && !permit_lane(catalog, task->tenant, kind, task->target))
        return forbid(catalog, task, kind->target == TARGET_SUPPLIER ? "supplier" : "command", task->target,
                      problem);

    const char *notify = task->draft.notify;
    const struct supplier *receiver = catalog_supplier_for(catalog, task->tenant, notify);
    return (receiver == NULL || check_receiver(receiver, problem)) &&
           (kind->check == NULL || kind->check(catalog, task, problem)) &&
           (notify == NULL || receiver != NULL || notify_allowed ||
            forbid(catalog, task, "supplier", notify, problem));
}

bool permit_task(const struct catalog *catalog, const struct task *task, struct problem *problem)
{
    const struct kind *kind = task->draft.kind;

    return permit_stored_task(catalog, task, false, problem) &&
           (kind->check_new == NULL || kind->check_new(catalog, task, problem));
}
