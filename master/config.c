#include "master/config.h"

#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "http/tls.h"
#include "master/access.h"

static bool isolate_commands(struct config *config, const struct options *options, struct problem *problem)
{
    struct settings *settings = config->settings;
    struct private_paths paths;

    if (settings->catalog.command_count == 0)
        return true;
    bool done = private_paths_find(&paths, options->flag_count, options->flags, settings, &config->account,
                                   problem) &&
                isolation_plan(&config->isolation, &settings->catalog, &config->account, &paths,
                               options->ephemeral ? NULL : settings->server.db_url, problem);
    private_paths_free(&paths);
    return done;
}

/* Takes over the settings, which may be NULL. `account` is the one that workers already run as, if any. */
static struct config *complete(struct settings *settings, const struct options *options,
                               const struct account *account, struct problem *problem)
{
    if (settings == NULL)
        return NULL;

    const struct server_settings *server = &settings->server;
    struct config *config = memory_new(1, sizeof *config);

    config->settings = settings;
    if (account != NULL)
        config->account = account_copy(account);
    if ((account != NULL || account_find(server, &config->account, problem)) &&
        (server->tls_cert == NULL ||
         (config->tls = tls_load(server->tls_cert, server->tls_key, problem)) != NULL) &&
        access_check_files(settings, &config->account, problem) &&
        isolate_commands(config, options, problem)) {
        access_check_secrets(settings, &config->account, &config->warning);
        return config;
    }
    config_free(config);
    return NULL;
}

struct config *config_load(const struct options *options, struct problem *problem)
{
    return complete(settings_load(options->flag_count, options->flags, problem), options, NULL, problem);
}

static void note_kept(struct buffer *kept, const char *name)
{
    log_warn("SETTING_NEEDS_RESTART", "setting", name);
    buffer_printf(kept, "%s%s", kept->size > 0 ? ", " : "", name);
}

static void keep_text(struct buffer *kept, const char *name, char **fresh, const char *running)
{
    if (strcmp(*fresh ? *fresh : "", running ? running : "") == 0)
        return;
    note_kept(kept, name);
    free(*fresh);
    *fresh = string_copy(running);
}

static void keep_number(struct buffer *kept, const char *name, int64_t *fresh, int64_t running)
{
    if (*fresh != running)
        note_kept(kept, name);
    *fresh = running;
}

struct config *config_reload(const struct options *options, const struct config *running,
                             struct problem *problem)
{
    const struct server_settings *old = &running->settings->server;
    struct settings *settings = settings_load(options->flag_count, options->flags, problem);
    struct buffer kept = { 0 };

    if (settings == NULL)
        return NULL;
    keep_text(&kept, "listen", &settings->server.listen, old->listen);
    keep_text(&kept, "db_url", &settings->server.db_url, old->db_url);
    keep_text(&kept, "state_dir", &settings->server.state_dir, old->state_dir);
    keep_text(&kept, "pid_file", &settings->server.pid_file, old->pid_file);
    keep_text(&kept, "user", &settings->server.user, old->user);
    keep_number(&kept, "workers", &settings->server.workers, old->workers);
    keep_number(&kept, "max_active", &settings->server.max_active, old->max_active);
    keep_number(&kept, "max_endpoint_calls", &settings->server.max_endpoint_calls, old->max_endpoint_calls);

    struct config *config = complete(settings, options, &running->account, problem);
    if (config != NULL)
        config->needs_restart = string_copy(kept.bytes);
    buffer_free(&kept);
    return config;
}

void config_free(struct config *config)
{
    if (config == NULL)
        return;
    free(config->needs_restart);
    SSL_CTX_free(config->tls);
    isolation_free(&config->isolation);
    account_free(&config->account);
    settings_free(config->settings);
    free(config);
}
