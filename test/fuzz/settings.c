/* Any bytes as a settings file. */
#include "test/fuzz/fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/json.h"
#include "settings/settings.h"

#define SECRET "s3cr3t\xF0\x9F\x94\x91"

static void check_supplier(const struct supplier *supplier)
{
    const char *const urls[] = { supplier->url, supplier->query_url, supplier->precheck_url,
                                 supplier->oauth_token_url, supplier->proxy };

    assert(supplier->url != NULL && strlen(supplier->name) <= 64 && strchr(supplier->name, '/') == NULL);
    for (size_t i = 0; i < sizeof urls / sizeof *urls; i++)
        assert(urls[i] == NULL || (strncasecmp(urls[i], "http", 4) == 0 && !strpbrk(urls[i], " \t\r\n")));
    for (const struct header *header = supplier->headers;
         header && header < supplier->headers + supplier->header_count; header++) {
        assert(strpbrk(header->name, ": \t\r\n") == NULL &&
               (header->text == NULL) != (header->secret == NULL));
        assert(header->text == NULL || strpbrk(header->text, "\r\n") == NULL);
    }
    assert(supplier->key_header == NULL || strpbrk(supplier->key_header, ": \t\r\n") == NULL);
    assert((supplier->oauth_token_url == NULL) == (supplier->oauth_client_secret == NULL));
    assert(supplier->connect_timeout > 0 && supplier->read_timeout > 0 && supplier->settle > 0);
    assert(supplier->window >= supplier->connect_timeout + supplier->read_timeout);
    assert(supplier->max_sends > 0 && supplier->max_concurrent >= 0 && supplier->spacing >= 0);
    assert(supplier->status_at == NULL || json_pointer_is_valid(supplier->status_at));
    for (size_t i = 0; i < supplier->reject_statuses.count; i++)
        assert(!numbers_have(&supplier->unprocessed_statuses, supplier->reject_statuses.items[i]));
}

static void check_settings(const struct settings *settings)
{
    const struct server_settings *server = &settings->server;

    assert(server->workers >= 1 && server->workers <= 64 && server->max_active >= 1 &&
           server->max_active <= 4096);
    assert(server->lease > 0 && server->db_timeout > 0 && server->retention > 0 && server->db_queue > 0);
    assert(server->state_dir[0] == '/' && server->pid_file[0] == '/' && settings->catalog.tenant_count > 0);
    for (size_t i = 0; i < settings->catalog.tenant_count; i++)
        assert((settings->catalog.tenants[i].token == NULL) == settings->catalog.open);
    for (size_t i = 0; i < settings->catalog.supplier_count; i++) {
        assert(catalog_supplier(&settings->catalog, settings->catalog.suppliers[i].name) ==
               &settings->catalog.suppliers[i]);
        check_supplier(&settings->catalog.suppliers[i]);
    }
    for (size_t i = 0; i < settings->catalog.command_count; i++) {
        const struct words *argv = &settings->catalog.commands[i].argv;
        assert(argv->count > 0 && argv->items[0][0] != '\0' && argv->items[argv->count] == NULL);
    }
}

static void fuzz(struct span input)
{
    static int file;
    static char *flag;
    struct problem problem;

    if (memmem(input.at, input.size, "file:", strlen("file:")) !=
        NULL) /* It would read this machine's files. */
        return;
    if (flag == NULL) {
        file = memfd_create("settings", 0);
        flag = string_format("--config=/proc/self/fd/%d", file);
        clearenv();
        setenv("HOME", "/home/ann", 1);
        setenv("A", SECRET, 1);
        setenv("B", "https://" SECRET "/{key}", 1);
    }
    assert(ftruncate(file, 0) == 0 && pwrite(file, input.at, input.size, 0) == (ssize_t)input.size);

    struct settings *settings = settings_load(1, &flag, &problem);
    if (settings != NULL) {
        check_settings(settings);
    } else {
        assert(strncmp(problem.detail, "/proc/self/fd/", strlen("/proc/self/fd/")) == 0);
        assert(strstr(problem.detail, SECRET) == NULL ||
               memmem(input.at, input.size, SECRET, strlen(SECRET)));
    }
    settings_free(settings);
}
