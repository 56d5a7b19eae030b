/* catalog/catalog.h - the tenants, suppliers and commands of one daemon, and who may use which. Pure. */
#pragma once

#include "catalog/address.h"
#include "catalog/command.h"
#include "catalog/supplier.h"

enum { TENANT_NAME_MAX = 64 };

struct tenant {
    char *name;
    struct secret *token;             /* NULL for the tenant `default` of a daemon without tenants */
    struct words suppliers, commands; /* names, or patterns with `*` */
    bool admin, endpoints;
};

/* Each array is sorted by name. */
struct catalog {
    bool open; /* no tenant is configured, and `tenants` holds just `default` */
    struct tenant *tenants;
    struct supplier *suppliers;
    struct command *commands;
    size_t tenant_count, supplier_count, command_count;

    /* Endpoints are rows in the store. This is what they have in common. */
    struct supplier endpoint_presets;
    struct guard guard;
    struct secrets secrets_keys;
};

void catalog_sort(struct catalog *catalog);

/* Each gives NULL for a name that is not configured. */
const struct tenant *catalog_tenant(const struct catalog *catalog, const char *name);
const struct supplier *catalog_supplier(const struct catalog *catalog, const char *name);
const struct command *catalog_command(const struct catalog *catalog, const char *name);

/* Each gives NULL unless the thing is configured and the tenant may use it. */
const struct supplier *catalog_supplier_for(const struct catalog *catalog, const char *tenant,
                                            const char *name);
const struct command *catalog_command_for(const struct catalog *catalog, const char *tenant,
                                          const char *name);

bool catalog_allows_endpoints(const struct catalog *catalog, const char *tenant);
