#include "settings/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

#define ROW(owner, field, kind)                                                                              \
    .name = #field, .offset = offsetof(struct owner, field), .type = SETTING_##kind
#define SERVER(field, kind) ROW(server_settings, field, kind)
#define TENANT(field, kind) ROW(tenant, field, kind)
#define SUPPLIER(field, kind) ROW(supplier, field, kind)
#define COMMAND(field, kind) ROW(command, field, kind)

/* clang-format off */
static const struct setting server[] = {
    { SERVER(listen, ADDRESS), .preset = "127.0.0.1:8080", .required = true, .locates = true,
      .help = "Where to serve HTTP." },
    { SERVER(db_url, DATABASE),
      .help = "The database. Without it, a private PostgreSQL runs in the state folder." },
    { SERVER(state_dir, PATH), .locates = true,
      .help = "The state folder: /var/lib/taskwell for root, else $XDG_STATE_HOME/taskwell." },
    { SERVER(pid_file, PATH), .locates = true,
      .help = "The PID file, if not in the state folder." },
    { SERVER(log_file, PATH), .locates = true,
      .help = "The log, if not in the state folder (or standard error in the foreground)." },
    { SERVER(user, TEXT), .locates = true,
      .help = "Whom the workers and the private PostgreSQL become under root." },
    { SERVER(tls_cert, FILE),
      .help = "Serve HTTPS with this certificate chain (PEM)." },
    { SERVER(tls_key, FILE),
      .help = "The certificate's private key (PEM)." },
    { SERVER(workers, COUNT), .preset = "2", .min = 1, .max = 64,
      .help = "Worker processes." },
    { SERVER(max_active, COUNT), .preset = "16", .min = 1, .max = 4096,
      .help = "Tasks that may run at once, over all workers." },
    { SERVER(admission_wait, DURATION), .preset = "100ms", .max = MINUTE,
      .help = "How long a submit waits for a free slot." },
    { SERVER(max_queued, COUNT), .preset = "10000000", .max = 1000000000000,
      .help = "About how many tasks may wait in the queue." },
    { SERVER(db_queue, COUNT), .preset = "4096", .min = 1, .max = 1000000,
      .help = "Database operations that may wait in one worker." },
    { SERVER(db_timeout, DURATION), .preset = "5s", .min = 10 * MILLISECOND, .max = HOUR,
      .help = "How long a statement may take." },
    { SERVER(lease, DURATION), .preset = "5s", .min = 100 * MILLISECOND, .max = HOUR,
      .help = "How long a silent host keeps its tasks." },
    { SERVER(grace, DURATION), .preset = "10s", .max = DAY, .locates = true,
      .help = "How long a stop lets running tasks finish." },
    { SERVER(retention, DURATION), .preset = "forever", .min = MILLISECOND, .max = FOREVER,
      .help = "How long finished tasks are kept." },
    { SERVER(max_endpoint_calls, COUNT), .preset = "256", .min = 1, .max = 4096,
      .help = "Deliveries to endpoints that may run at once, over all workers." },
    { SERVER(endpoint_networks, NETWORKS),
      .help = "Where endpoints may be besides public addresses, and may use plain HTTP." },
    { SERVER(secrets_key, SECRETS),
      .help = "Encrypts endpoints' secrets. Of several, the first encrypts and any decrypts." },
};

static const struct setting tenant[] = {
    { TENANT(token, SECRET), .required = true },
    { TENANT(suppliers, PATTERNS) },
    { TENANT(commands, PATTERNS) },
    { TENANT(endpoints, SWITCH), .preset = "no" },
    { TENANT(admin, SWITCH), .preset = "no" },
};

/* The contract comes first, since other presets depend on it. */
static const struct setting supplier[] = {
    { SUPPLIER(contract, CHOICE), .preset = "order", .choices = contract_names },
    { SUPPLIER(url, HIDEABLE), .required = true },
    { SUPPLIER(query_url, HIDEABLE), .order_only = true },
    { SUPPLIER(precheck_url, HIDEABLE) },
    { SUPPLIER(method, CHOICE), .preset = "POST", .choices = method_names },
    { SUPPLIER(query_method, CHOICE), .preset = "GET", .choices = query_method_names, .order_only = true },
    { SUPPLIER(query_body, TEXT), .order_only = true },
    { SUPPLIER(key_header, TEXT), .preset = USUAL_KEY_HEADER },
    { SUPPLIER(key_format, CHOICE), .preset = "hex", .choices = key_format_names },
    { SUPPLIER(key_in_body, POINTER) },
    { SUPPLIER(basic_user, HIDEABLE) },
    { SUPPLIER(basic_password, SECRET) },
    { SUPPLIER(oauth_token_url, HIDEABLE) },
    { SUPPLIER(oauth_client_id, HIDEABLE) },
    { SUPPLIER(oauth_client_secret, SECRET) },
    { SUPPLIER(oauth_scope, TEXT) },
    { SUPPLIER(proxy, HIDEABLE) },
    { SUPPLIER(content_type, TEXT), .preset = "application/json", .required = true },
    { .name = "secret", .offset = offsetof(struct supplier, signing), .type = SETTING_SECRETS },
    { SUPPLIER(ca_file, FILE) },
    { SUPPLIER(client_cert, FILE) },
    { SUPPLIER(client_key, FILE) },
    { SUPPLIER(allow_plain_http, SWITCH), .preset = "no" },
    { SUPPLIER(paused, SWITCH), .preset = "no" },
    { .name = "rate", .offset = offsetof(struct supplier, spacing), .type = SETTING_RATE },
    { SUPPLIER(max_concurrent, COUNT), .min = 1, .max = 4096 },
    { SUPPLIER(key_retention, DURATION), .preset = "0", .max = FOREVER, .order_only = true },
    { SUPPLIER(settle, DURATION), .min = MILLISECOND, .max = FOREVER, .order_only = true },
    { SUPPLIER(connect_timeout, DURATION), .preset = "2s", .min = MILLISECOND, .max = HOUR },
    { SUPPLIER(read_timeout, DURATION), .preset = "3s", .webhook_preset = "15s", .min = MILLISECOND, .max = HOUR },
    { SUPPLIER(max_sends, COUNT), .preset = "2", .webhook_preset = "1", .min = 1, .max = 100 },
    { SUPPLIER(window, DURATION), .min = MILLISECOND, .max = 10 * DAY },
    { SUPPLIER(retry_schedule, SCHEDULE), .preset = "5s, 30s, 2m, 10m, 1h, 4h, 12h",
      .webhook_preset = "5s, 5m, 30m, 2h, 5h, 10h, 14h, 20h, 24h", .max = 365 * DAY },
    { SUPPLIER(confirm_statuses, STATUSES), .min = 200, .max = 599, .order_only = true },
    { SUPPLIER(reject_statuses, STATUSES), .preset = "422", .min = 300, .max = 599, .order_only = true },
    { SUPPLIER(unprocessed_statuses, STATUSES), .preset = "401, 429", .min = 300, .max = 599 },
    { SUPPLIER(order_id_at, POINTER), .preset = "/order_id", .order_only = true },
    { SUPPLIER(reference_at, POINTER), .preset = "/supplier_order_id", .order_only = true },
    { SUPPLIER(key_at, POINTER), .preset = "/idempotency_key", .order_only = true },
    { SUPPLIER(status_at, POINTER), .preset = "/status", .order_only = true },
    { SUPPLIER(send_at, POINTER), .order_only = true },
    { SUPPLIER(query_at, POINTER), .order_only = true },
    { SUPPLIER(confirmed_values, WORDS), .preset = "confirmed", .order_only = true },
    { SUPPLIER(rejected_values, WORDS), .preset = "rejected", .order_only = true },
    { SUPPLIER(callback_secret, SECRETS), .order_only = true },
    { SUPPLIER(callback_auth, TEXT), .preset = "standard", .order_only = true },
    { SUPPLIER(callback_at, POINTER), .order_only = true },
    { SUPPLIER(callback_within, DURATION), .max = 365 * DAY, .order_only = true },
};

static const struct setting command[] = {
    { COMMAND(argv, ARGV), .required = true },
    { COMMAND(timeout, DURATION), .preset = "5m", .min = MILLISECOND, .max = 365 * DAY },
    { COMMAND(idempotent, SWITCH), .preset = "no" },
    { COMMAND(retry_schedule, SCHEDULE), .max = 365 * DAY },
    { COMMAND(max_concurrent, COUNT), .min = 1, .max = 4096 },
    { COMMAND(user, TEXT) },
};
/* clang-format on */

const struct section_table section_tables[SECTION_TYPES] = {
    [SECTION_SERVER] = { "server", server, COUNT_OF(server) },
    [SECTION_TENANT] = { "tenant", tenant, COUNT_OF(tenant) },
    [SECTION_SUPPLIER] = { "supplier", supplier, COUNT_OF(supplier) },
    [SECTION_COMMAND] = { "command", command, COUNT_OF(command) },
};

const struct setting *setting_named(enum section_type section, const char *name)
{
    const struct section_table *table = &section_tables[section];

    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->rows[i].name, name) == 0)
            return &table->rows[i];
    return NULL;
}

static int plain_letter(char typed)
{
    return typed == '-' ? '_' : tolower((unsigned char)typed);
}

/* Levenshtein's distance, blind to case and to dashes for underscores. */
static size_t edits_between(const char *typed, const char *name)
{
    size_t length = strlen(name);
    size_t *row = memory_new(length + 1, sizeof *row);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *typed != '\0'; typed++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (plain_letter(*typed) != name[j - 1]);
            size_t shifted = MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN(replaced, shifted);
        }
    }

    size_t edits = row[length];
    free(row);
    return edits;
}

const struct setting *setting_nearest(enum section_type section, const char *name, size_t *edits)
{
    const struct section_table *table = &section_tables[section];
    const struct setting *nearest = table->rows;

    *edits = SIZE_MAX;
    for (size_t i = 0; i < table->count; i++) {
        size_t distance = edits_between(name, table->rows[i].name);
        if (distance < *edits) {
            *edits = distance;
            nearest = &table->rows[i];
        }
    }
    return nearest;
}

char *setting_flag(const struct setting *setting)
{
    char *flag = string_format("--%s", setting->name);

    for (char *at = flag; (at = strchr(at, '_')) != NULL;)
        *at = '-';
    return flag;
}

char *setting_variable(const struct setting *setting)
{
    char *variable = string_format("TASK_%s", setting->name);

    for (char *at = variable; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    return variable;
}

static const char *value_name(enum setting_type type)
{
    static const char *const names[] = {
        [SETTING_COUNT] = "N",      [SETTING_DURATION] = "TIME",  [SETTING_TEXT] = "NAME",
        [SETTING_PATH] = "PATH",    [SETTING_FILE] = "FILE",      [SETTING_ADDRESS] = "HOST:PORT",
        [SETTING_DATABASE] = "URL", [SETTING_NETWORKS] = "CIDRS", [SETTING_SECRETS] = "SECRET",
    };

    return names[type];
}

void settings_print_flags(FILE *out)
{
    enum { WIDTH = 25 };

    fprintf(out, "  %-*s %s\n", WIDTH, "--config FILE", "The settings file.");
    for (size_t i = 0; i < COUNT_OF(server); i++) {
        char *flag = setting_flag(&server[i]);

        fprintf(out, "  %s %-*s %s", flag, WIDTH - 1 - (int)strlen(flag), value_name(server[i].type),
                server[i].help);
        if (server[i].preset != NULL)
            fprintf(out, " Default: %s.", server[i].preset);
        fputc('\n', out);
        free(flag);
    }
}
