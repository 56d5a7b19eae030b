#include "catalog/catalog.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Tenants, suppliers and commands all begin with their name. */
static int compare_names(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

void catalog_sort(struct catalog *catalog)
{
    qsort(catalog->tenants, catalog->tenant_count, sizeof *catalog->tenants, compare_names);
    qsort(catalog->suppliers, catalog->supplier_count, sizeof *catalog->suppliers, compare_names);
    qsort(catalog->commands, catalog->command_count, sizeof *catalog->commands, compare_names);
}

static const void *find_named(const void *things, size_t count, size_t size, const char *name)
{
    return name != NULL && count > 0 ? bsearch(&name, things, count, size, compare_names) : NULL;
}

const struct tenant *catalog_tenant(const struct catalog *catalog, const char *name)
{
    return find_named(catalog->tenants, catalog->tenant_count, sizeof(struct tenant), name);
}

const struct supplier *catalog_supplier(const struct catalog *catalog, const char *name)
{
    return find_named(catalog->suppliers, catalog->supplier_count, sizeof(struct supplier), name);
}

const struct command *catalog_command(const struct catalog *catalog, const char *name)
{
    return find_named(catalog->commands, catalog->command_count, sizeof(struct command), name);
}

static bool is_listed(const struct words *patterns, const char *name)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(patterns->items[i], name, 0) == 0)
            return true;
    return false;
}

const struct supplier *catalog_supplier_for(const struct catalog *catalog, const char *tenant,
                                            const char *name)
{
    const struct tenant *user = catalog_tenant(catalog, tenant);
    const struct supplier *supplier = catalog_supplier(catalog, name);

    if (user == NULL || supplier == NULL)
        return NULL;
    return (catalog->open ? supplier->loopback : is_listed(&user->suppliers, name)) ? supplier : NULL;
}

const struct command *catalog_command_for(const struct catalog *catalog, const char *tenant, const char *name)
{
    const struct tenant *user = catalog_tenant(catalog, tenant);
    const struct command *command = catalog_command(catalog, name);

    return user != NULL && command != NULL && !catalog->open && is_listed(&user->commands, name) ? command
                                                                                                 : NULL;
}

bool catalog_allows_endpoints(const struct catalog *catalog, const char *tenant)
{
    const struct tenant *user = catalog_tenant(catalog, tenant);

    return user != NULL && (user->endpoints || catalog->open);
}
