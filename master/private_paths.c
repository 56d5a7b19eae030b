#include "master/private_paths.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "master/database_options.h"
#include "settings/source.h"

/* Where the systemd unit takes the daemon's environment from, beside the settings. */
#define ENVIRONMENT_FILE "environment"

static void add(struct words *paths, const char *path)
{
    if (path != NULL && *path != '\0')
        words_add(paths, span_of(path));
}

static void add_made(struct words *paths, char *path)
{
    add(paths, path);
    free(path);
}

static void add_secret(void *paths, struct secret *secret)
{
    add(paths, secret_path(secret));
}

/* A URL that came from a file no longer says so, and only the settings' text does. */
static void add_references(struct words *paths, const struct section *section)
{
    for (size_t i = 0; i < section->count; i++) {
        const char *path = string_after(section->assignments[i].value, "file:");

        if (path != NULL && *path != '\0')
            add_made(paths, path_from(section->assignments[i].folder, path));
    }
}

static void add_environment_file(struct words *paths, const char *folder)
{
    char *path = path_from(folder, ENVIRONMENT_FILE);
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        add(paths, path);
    free(path);
}

static void add_secrets(struct words *paths, const struct settings *settings, const struct source *source)
{
    settings_each_secret(settings, add_secret, paths);
    for (size_t i = 0; i < source->count; i++)
        add_references(paths, &source->sections[i]);
    add(paths, settings->server.tls_key);
    for (size_t i = 0; i < settings->catalog.supplier_count; i++) {
        const struct supplier *supplier = &settings->catalog.suppliers[i];

        add(paths, supplier->client_key ? supplier->client_key : supplier->client_cert);
    }
    if (source->file != NULL)
        add_environment_file(paths, source->file_folder);
}

/* The store and its write-ahead log may be links to other disks. */
static void add_own(struct words *paths, const struct settings *settings)
{
    const struct server_settings *server = &settings->server;

    add(paths, settings->file);
    add(paths, server->state_dir);
    add_made(paths, path_from(server->state_dir, "postgres"));
    add_made(paths, path_from(server->state_dir, "postgres/pg_wal"));
    add(paths, server->pid_file);
    add(paths, server->log_file);
}

/* A server that we reach over TCP may have a socket as well, so the usual places always count. */
static void add_sockets(struct words *paths, const PQconninfoOption *options)
{
    char *hosts = string_format(PLAIN_SOCKETS ",%s", database_option(options, "host", ""));
    char *ports = string_format("5432,%s", database_option(options, "port", ""));

    add(paths, PACKAGED_SOCKETS);
    for (struct span rest = span_of(hosts); rest.at != NULL;) {
        struct span host = span_cut(&rest, ',');

        for (struct span more = span_of(ports); more.at != NULL && *host.at == '/';) {
            struct span port = span_cut(&more, ',');

            add_made(paths,
                     string_format("%.*s/.s.PGSQL.%.*s", (int)host.size, host.at, (int)port.size, port.at));
        }
    }
    free(hosts);
    free(ports);
}

/* libpq prefers HOME, which workers inherit unless they change user. */
static void add_database(struct private_paths *paths, const char *db_url, const struct account *workers)
{
    static const char *const in_home[] = { ".pgpass", ".pg_service.conf", ".postgresql/postgresql.key" };
    PQconninfoOption *options = database_options(db_url);
    const char *home = workers->uid == geteuid() ? getenv("HOME") : NULL;

    for (size_t i = 0; i < COUNT_OF(in_home); i++) {
        add_made(&paths->secret, path_from(workers->home, in_home[i]));
        if (home != NULL)
            add_made(&paths->secret, path_from(home, in_home[i]));
    }
    add(&paths->secret, database_option(options, "passfile", NULL));
    add(&paths->secret, database_option(options, "sslkey", NULL));
    add(&paths->secret, getenv("PGSERVICEFILE"));
    add_sockets(&paths->sockets, options);
    PQconninfoFree(options);
}

/* The user's systemd would run a program outside any sandbox, and may show the daemon's environment. */
static void add_service_manager(struct words *paths, const struct account *workers)
{
    add_made(paths, string_format("/run/user/%u/bus", workers->uid));
    add_made(paths, string_format("/run/user/%u/systemd", workers->uid));
}

static bool leads_to_one_of(const struct words *paths, const struct stat *file)
{
    struct stat other;

    for (size_t i = 0; i < paths->count; i++)
        if (stat(paths->items[i], &other) == 0 && other.st_dev == file->st_dev &&
            other.st_ino == file->st_ino)
            return true;
    return false;
}

static bool holds_only_private(const struct private_paths *paths, const char *folder)
{
    DIR *listing = opendir(folder);
    struct stat file;

    if (listing == NULL)
        return false;

    bool only =
        fstat(dirfd(listing), &file) == 0 && (file.st_mode & S_ISVTX) == 0; /* not the likes of /tmp */
    for (const struct dirent *entry; only && (entry = readdir(listing)) != NULL;)
        only = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
               (fstatat(dirfd(listing), entry->d_name, &file, 0) == 0 &&
                (leads_to_one_of(&paths->secret, &file) || leads_to_one_of(&paths->own, &file) ||
                 leads_to_one_of(&paths->folders, &file)));
    closedir(listing);
    return only;
}

static void add_folder_of(struct private_paths *paths, char *file)
{
    const char *folder = dirname(file);

    if (holds_only_private(paths, folder))
        add(&paths->folders, folder);
    free(file);
}

/* A link's folder comes after its target's, which may lie in it, as in Kubernetes. */
static void add_folders(struct private_paths *paths)
{
    for (size_t i = 0; i < paths->secret.count; i++) {
        char *target = realpath(paths->secret.items[i], NULL);

        if (target != NULL) {
            add_folder_of(paths, target);
            add_folder_of(paths, string_copy(paths->secret.items[i]));
        }
    }
}

bool private_paths_find(struct private_paths *paths, int flag_count, char *const flags[],
                        const struct settings *settings, const struct account *workers,
                        struct problem *problem)
{
    struct source source;
    bool gathered = source_gather(&source, flag_count, flags, problem);

    *paths = (struct private_paths){ 0 };
    if (gathered)
        add_secrets(&paths->secret, settings, &source);
    source_free(&source);
    add_own(&paths->own, settings);
    add_service_manager(&paths->sockets, workers);
    if (settings->server.db_url != NULL)
        add_database(paths, settings->server.db_url, workers);
    add_folders(paths);
    return gathered;
}

void private_paths_free(struct private_paths *paths)
{
    words_free(&paths->secret);
    words_free(&paths->own);
    words_free(&paths->sockets);
    words_free(&paths->folders);
}
