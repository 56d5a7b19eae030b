#include "settings/settings.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "settings/rules.h"
#include "settings/value.h"

static bool check_name(const struct section *section, const char *name, struct problem *problem)
{
    size_t edits = 0;

    if (setting_named(section->type, name) != NULL ||
        (section->type == SECTION_SUPPLIER && string_after(name, HEADER_PREFIX) != NULL))
        return true;

    const struct setting *nearest = setting_nearest(section->type, name, &edits);
    if (edits <= 2)
        return problem_say(problem, "unknown setting \"%s\" (did you mean %s?)", name, nearest->name);
    for (enum section_type other = 0; other < SECTION_TYPES; other++)
        if (setting_named(other, name) != NULL)
            return problem_say(problem, "setting \"%s\" belongs in a %s section", name,
                               section_tables[other].name);
    return problem_say(problem, "unknown setting \"%.80s\"", name);
}

static bool read_setting(const struct setting *setting, const struct section *section, void *owner,
                         struct problem *problem)
{
    const struct assignment *assignment = section_assignment(section, setting->name);
    bool webhook =
        section->type == SECTION_SUPPLIER && ((struct supplier *)owner)->contract == CONTRACT_WEBHOOK;
    const char *preset = webhook && setting->webhook_preset ? setting->webhook_preset : setting->preset;
    struct assignment usual = { .value = string_copy(preset ? preset : "") };
    bool read = webhook && setting->order_only && assignment != NULL && *assignment->value != '\0'
                    ? problem_say(problem, "only the order contract has this setting")
                    : value_read(setting, assignment ? assignment : &usual, owner, problem);

    free(usual.value);
    return read || section_blame_value(section, setting->name, problem);
}

static bool read_section(const struct section *section, void *owner, struct problem *problem)
{
    const struct section_table *table = &section_tables[section->type];

    for (size_t i = 0; i < section->count; i++)
        if (!check_name(section, section->assignments[i].name, problem))
            return origin_blame(section->assignments[i].origin, problem);
    for (size_t i = 0; i < table->count; i++)
        if (!read_setting(&table->rows[i], section, owner, problem))
            return false;
    return true;
}

static bool add_section(struct settings *settings, const struct section *section, struct problem *problem)
{
    if (section->type == SECTION_TENANT) {
        struct tenant *tenant = &settings->catalog.tenants[settings->catalog.tenant_count++];
        tenant->name = string_copy(section->name);
        return read_section(section, tenant, problem) &&
               rules_check_tenant(settings, tenant, section, problem);
    }
    if (section->type == SECTION_SUPPLIER) {
        struct supplier *supplier = &settings->catalog.suppliers[settings->catalog.supplier_count++];
        supplier->name = string_copy(section->name);
        return read_section(section, supplier, problem) &&
               rules_complete_supplier(supplier, section, problem);
    }

    struct command *command = &settings->catalog.commands[settings->catalog.command_count++];
    command->name = string_copy(section->name);
    return read_section(section, command, problem);
}

/* An endpoint is a webhook supplier whose section says no more than that. */
static bool prepare_for_endpoints(struct settings *settings, struct problem *problem)
{
    struct catalog *catalog = &settings->catalog;
    struct assignment assignments[] = { { .name = (char[]){ "contract" }, .value = (char[]){ "webhook" } },
                                        { .name = (char[]){ "url" },
                                          .value = (char[]){ "https://endpoint" } } };
    struct section section = { SECTION_SUPPLIER, .assignments = assignments, .count = COUNT_OF(assignments) };

    catalog->guard = (struct guard){ catalog->open, settings->server.endpoint_networks };
    catalog->secrets_keys = settings->server.secrets_key;
    settings->server.secrets_key = (struct secrets){ 0 };
    catalog->endpoint_presets.is_endpoint = true;
    return read_section(&section, &catalog->endpoint_presets, problem) &&
           rules_complete_supplier(&catalog->endpoint_presets, &section, problem);
}

static bool read_all(struct settings *settings, const struct source *source, struct problem *problem)
{
    const struct section *server = &source->sections[0];

    settings->catalog.tenants = memory_new(source->count, sizeof *settings->catalog.tenants);
    settings->catalog.suppliers = memory_new(source->count, sizeof *settings->catalog.suppliers);
    settings->catalog.commands = memory_new(source->count, sizeof *settings->catalog.commands);
    if (!source_check_variables(source, problem) || !read_section(server, &settings->server, problem))
        return false;
    for (size_t i = 1; i < source->count; i++)
        if (!add_section(settings, &source->sections[i], problem))
            return false;

    settings->catalog.open = settings->catalog.tenant_count == 0;
    if (settings->catalog.open)
        settings->catalog.tenants[settings->catalog.tenant_count++].name = string_copy("default");
    catalog_sort(&settings->catalog);
    return rules_check_server(settings, server, problem) && prepare_for_endpoints(settings, problem);
}

static bool read_location(struct settings *settings, const struct source *source, struct problem *problem)
{
    const struct section_table *table = &section_tables[SECTION_SERVER];

    for (size_t i = 0; i < table->count; i++)
        if (table->rows[i].locates &&
            !read_setting(&table->rows[i], source->sections, &settings->server, problem))
            return false;
    return true;
}

typedef bool read_fn(struct settings *settings, const struct source *source, struct problem *problem);

static struct settings *load(read_fn *read, int flag_count, char *const flags[], struct problem *problem)
{
    struct settings *settings = memory_new(1, sizeof *settings);
    struct source source;
    bool loaded = source_gather(&source, flag_count, flags, problem) && read(settings, &source, problem);

    settings->file = string_copy(source.file);
    source_free(&source);
    if (!loaded) {
        settings_free(settings);
        return NULL;
    }
    rules_place_files(&settings->server);
    return settings;
}

struct settings *settings_load(int flag_count, char *const flags[], struct problem *problem)
{
    return load(read_all, flag_count, flags, problem);
}

struct settings *settings_load_server(int flag_count, char *const flags[], struct problem *problem)
{
    return load(read_location, flag_count, flags, problem);
}

static void free_section(enum section_type type, void *owner, char *name)
{
    for (size_t i = 0; i < section_tables[type].count; i++)
        value_free(&section_tables[type].rows[i], owner);
    free(name);
}

static void free_supplier(struct supplier *supplier)
{
    supplier_free_headers(supplier);
    words_free(&supplier->secret_url_parts.tokens);
    words_free(&supplier->secret_url_parts.words);
    free_section(SECTION_SUPPLIER, supplier, supplier->name);
}

void settings_free(struct settings *settings)
{
    if (settings == NULL)
        return;
    free_section(SECTION_SERVER, &settings->server, NULL);
    for (size_t i = 0; i < settings->catalog.tenant_count; i++)
        free_section(SECTION_TENANT, &settings->catalog.tenants[i], settings->catalog.tenants[i].name);
    for (size_t i = 0; i < settings->catalog.supplier_count; i++)
        free_supplier(&settings->catalog.suppliers[i]);
    for (size_t i = 0; i < settings->catalog.command_count; i++)
        free_section(SECTION_COMMAND, &settings->catalog.commands[i], settings->catalog.commands[i].name);
    free_supplier(&settings->catalog.endpoint_presets);
    secrets_free(&settings->catalog.secrets_keys);
    free(settings->catalog.tenants);
    free(settings->catalog.suppliers);
    free(settings->catalog.commands);
    free(settings->file);
    free(settings);
}

void settings_each_secret(const struct settings *settings, void (*visit)(void *arg, struct secret *secret),
                          void *arg)
{
    for (size_t i = 0; i < settings->catalog.secrets_keys.count; i++)
        visit(arg, settings->catalog.secrets_keys.items[i]);
    for (size_t i = 0; i < settings->catalog.tenant_count; i++)
        if (settings->catalog.tenants[i].token != NULL)
            visit(arg, settings->catalog.tenants[i].token);
    for (size_t i = 0; i < settings->catalog.supplier_count; i++) {
        const struct supplier *supplier = &settings->catalog.suppliers[i];

        for (size_t j = 0; j < supplier->header_count; j++)
            if (supplier->headers[j].secret != NULL)
                visit(arg, supplier->headers[j].secret);
        for (size_t j = 0; j < supplier->signing.count; j++)
            visit(arg, supplier->signing.items[j]);
        for (size_t j = 0; j < supplier->callback_secret.count; j++)
            visit(arg, supplier->callback_secret.items[j]);
        if (supplier->basic_password != NULL)
            visit(arg, supplier->basic_password);
        if (supplier->oauth_client_secret != NULL)
            visit(arg, supplier->oauth_client_secret);
    }
}

static void refresh(void *arg, struct secret *secret)
{
    (void)arg;
    secret_refresh(secret);
}

void settings_refresh_secrets(const struct settings *settings)
{
    settings_each_secret(settings, refresh, NULL);
}
