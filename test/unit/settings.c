#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "settings/table.h"
#include "test/unit/settings_text.h"

#define SUPPLIER "[supplier.s]\nurl = https://s.example/\n"
#define POSTS SUPPLIER "query_url = https://s.example/find\nquery_method = POST\n"

static struct problem problem;

static void set_environment(void)
{
    clearenv();
    setenv("HOME", "/home/ann", 1);
    setenv("ONE", "hunter2", 1);
    setenv("TWO", "other", 1);
}

TestSuite(settings, .init = set_environment, .timeout = 60);

static void expect_refusal(const char *text, const char *flags, const char *cause)
{
    struct settings *settings = settings_text_try(text, flags, &problem);

    cr_expect_null(settings, "%s %s", text, flags);
    cr_expect(settings || strstr(problem.detail, cause), "%s %s: %s", text, flags, problem.detail);
    cr_expect_null(strstr(problem.detail, "hunter2"), "%s", problem.detail);
    settings_free(settings);
}

Test(settings, need_no_file)
{
    struct settings *settings = settings_load(0, NULL, &problem);

    cr_assert_not_null(settings);
    cr_expect_str_eq(settings->server.listen, "127.0.0.1:8080");
    cr_expect_str_eq(settings->server.pid_file, geteuid() == 0
                                                    ? "/var/lib/taskwell/taskwell.pid"
                                                    : "/home/ann/.local/state/taskwell/taskwell.pid");
    cr_expect_null(settings->server.db_url);
    cr_expect_null(settings->server.log_file);
    cr_expect_eq(settings->server.max_active, 16);
    cr_expect_eq(settings->server.retention, FOREVER);
    cr_expect(settings->catalog.open && catalog_tenant(&settings->catalog, "default") != NULL);
    settings_free(settings);
}

Test(settings, a_flag_beats_a_variable_beats_the_file)
{
    setenv("TASK_WORKERS", "4", 1);
    setenv("TASK_MAX_ACTIVE", "40", 1);
    setenv("TASK_LEASE", "", 1);
    setenv("TASK_URL", "for the client", 1);
    setenv("TASK_TOKEN", "for the client", 1);

    struct settings *settings =
        settings_text_try("[server]\nworkers = 3\nmax_active = 30\nlease = 3s\n" SUPPLIER,
                          "--max-active 1 --listen=0 --max-active=50", &problem);
    cr_assert_not_null(settings, "%s", problem.detail);
    cr_expect_eq(settings->server.lease, 3 * SECOND);
    cr_expect_eq(settings->server.workers, 4);
    cr_expect_eq(settings->server.max_active, 50);
    cr_expect_str_eq(settings->server.listen, "127.0.0.1:0");
    cr_expect_eq(settings->catalog.suppliers[0].max_concurrent, 0);
    settings_free(settings);
}

Test(settings, each_contract_has_its_defaults)
{
    struct settings *settings =
        settings_text_load(SUPPLIER "[supplier.hook]\nurl = http://[::1]:9/{key}\ncontract = webhook\n");
    const struct supplier *order = catalog_supplier(&settings->catalog, "s");
    const struct supplier *hook = catalog_supplier(&settings->catalog, "hook");
    usec schedule = 0;

    cr_expect(order->window == 10 * SECOND && order->settle == FOREVER && order->key_retention == 0);
    cr_expect(order->retry_schedule.count == 7 && numbers_have(&order->unprocessed_statuses, 429));
    cr_expect(!numbers_have(&order->unprocessed_statuses, 408));
    cr_expect(words_have(&order->confirmed_values, span_of("confirmed")) && !order->loopback);
    cr_expect_null(order->query_at);
    cr_expect(hook->read_timeout == 15 * SECOND && hook->max_sends == 1 && hook->window == 17 * SECOND);
    cr_expect(hook->loopback);
    for (size_t i = 0; i < hook->retry_schedule.count; i++)
        schedule += hook->retry_schedule.items[i];
    cr_expect_eq(schedule / DAY, 3);
    settings_free(settings);
}

Test(settings, a_file_works_as_people_save_it)
{
    char *text = string_format(
        "\uFEFF# note\r\n[ server ] ; note\r\n  workers=\u00A03  # note\r\n\tlisten = \"localhost:1\"\r\n"
        "\r\n[supplier.%064d]\r\nurl = https://s.example/%0500d\r\nretry_schedule =\r\nstatus_at =\r\n"
        "content_type = text/xml; charset=utf-8\r\nheader.Note = 'no # comment'\r\n"
        "confirmed_values = in stock, ok,\r\nreject_statuses = 400 422\r\nrate = 3/m\r\npaused: True",
        0, 0);
    struct settings *settings = settings_text_load(text);
    const struct supplier *supplier = &settings->catalog.suppliers[0];

    cr_expect_eq(settings->server.workers, 3);
    cr_expect_str_eq(settings->server.listen, "localhost:1");
    cr_expect_eq(strlen(supplier->name), 64);
    cr_expect_eq(strlen(supplier->url), 518);
    cr_expect(supplier->retry_schedule.count == 0 && supplier->status_at == NULL);
    cr_expect_str_eq(supplier->content_type, "text/xml; charset=utf-8");
    cr_expect_str_eq(supplier->headers[0].text, "no # comment");
    cr_expect(supplier->confirmed_values.count == 2 &&
              words_have(&supplier->confirmed_values, span_of("in stock")));
    cr_expect(supplier->reject_statuses.count == 2 && supplier->spacing == 20 * SECOND && supplier->paused);
    settings_free(settings);
    free(text);
}

Test(settings, argv_is_split_like_a_shell_but_not_expanded)
{
    static const char *const expected[] = { "sh", "-c", "a ; b # c", "$HOME \"x\" \\n", "", "d e", "*" };
    struct settings *settings = settings_text_load(
        "[command.c]\nargv = sh  -c 'a ; b # c' \"$HOME \\\"x\\\" \\n\" '' d\\ e * # note\n");
    const struct words *argv = &catalog_command(&settings->catalog, "c")->argv;

    cr_assert_eq(argv->count, COUNT_OF(expected));
    for (size_t i = 0; i < argv->count; i++)
        cr_expect_str_eq(argv->items[i], expected[i]);
    cr_expect_null(argv->items[argv->count]);
    settings_free(settings);
}

Test(settings, an_escaped_quote_does_not_move_the_comment)
{
    struct settings *settings = settings_text_load("[command.c]\nargv = echo \"5\\\" nails\" # or \"6\"\n"
                                                   "[command.d]\nargv = echo \"a \\\" #1\" 'b\\' # it's\n");
    const struct words *c = &catalog_command(&settings->catalog, "c")->argv,
                       *d = &catalog_command(&settings->catalog, "d")->argv;

    cr_assert(c->count == 2 && d->count == 3);
    cr_expect_str_eq(c->items[1], "5\" nails");
    cr_expect_str_eq(d->items[1], "a \" #1");
    cr_expect_str_eq(d->items[2], "b\\");
    settings_free(settings);
}

Test(settings, a_relative_path_starts_where_it_was_written)
{
    cr_assert_eq(chdir("/usr"), 0);

    struct settings *settings = settings_text_try(
        "[server]\nstate_dir = ./state\npid_file = ~/pid\n[command.c]\nargv = bin/run x/y\n",
        "--log-file log", &problem);
    cr_assert_not_null(settings, "%s", problem.detail);

    size_t folder = strlen(settings->file) - strlen("t.ini");
    cr_expect_eq(strncmp(settings->server.state_dir, settings->file, folder), 0);
    cr_expect_str_eq(settings->server.state_dir + folder, "state");
    cr_expect_str_eq(settings->catalog.commands[0].argv.items[0] + folder, "bin/run");
    cr_expect_str_eq(settings->catalog.commands[0].argv.items[1], "x/y");
    cr_expect_str_eq(settings->server.pid_file, "/home/ann/pid");
    cr_expect_str_eq(settings->server.log_file, "/usr/log");
    settings_free(settings);
}

Test(settings, a_mistake_in_the_file_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        { "workers = 2", "t.ini:1: setting \"workers\" stands before any section" },
        { "\n[sever]", "t.ini:2: unknown section [sever]" },
        { "[supplier]", ":1: unknown section" },
        { "[server", ":1: a section's heading" },
        { "[tenant.a/b]", ":1: tenant name \"a/b\"" },
        { "[server]\n[server]", ":2: this section repeats" },
        { "[server]\r\n\r\nhunter2\r\nworkers = 0", ":3: expected \"name = value\"" },
        { "[server]\nuser = caf\xE9", ":2: the line is not UTF-8" },
        { "[server]\nmax-active = 1", ":2: unknown setting \"max-active\" (did you mean max_active?)" },
        { "[server]\nargv = 1", ":2: setting \"argv\" belongs in a command section" },
        { "[server]\nworkers = 1\nworkers = 1", ":3: setting \"workers\" was already given" },
        { "[server]\nworkers = 65", ":2: workers: \"65\" is not a whole number from 1 to 64" },
        { "[server]\nmax_active = 0", ":2: max_active:" },
        { "[server]\nmax_queued = 99999999999999999999", ":2: max_queued:" },
        { "[server]\nworkers =", ":2: workers: a value is required" },
        { "[server]\nlease = soon", ":2: lease: \"soon\" is not a duration" },
        { "[server]\nlease = forever", "is more than 1h" },
        { "[server]\nretention = 0", "is less than 1ms" },
        { "[server]\nlisten = ::1:80", ":2: listen:" },
        { "[server]\nlisten = localhost:65536", ":2: listen:" },
        { "[server]\nlisten = :80", ":2: listen: \"0.0.0.0:80\" is not on loopback" },
        { "[server]\nlisten = 127.0.0.1.example:80", "is not on loopback" },
        { "[server]\ntls_cert = t.ini", ":2: tls_cert and tls_key" },
        { "[server]\ntls_cert = missing.pem", ":2: tls_cert: could not read" },
        { "[server]\ndb_url = mysql://u:hunter2@h/d", ":2: db_url: not a PostgreSQL URL" },
        { "[server]\ndb_url = postgresql://u:hunter2@h/d", ":2: db_url: a password" },
        { "[server]\ndb_url = host=h password=hunter2", ":2: db_url: a password" },
        { "[tenant.a]", ":1: token: a value is required" },
        { "[tenant.a]\ntoken = hunter2", ":2: token: a secret cannot be written in clear" },
        { "[tenant.a]\ntoken = env:UNSET", ":2: token: secret \"env:UNSET\" is not set" },
        { "[tenant.a]\ntoken = env:ONE\n[tenant.b]\ntoken = env:ONE", ":4: tenants \"a\" and \"b\"" },
        { "[tenant.a]\ntoken = env:ONE\nsuppliers = a[bc]", ":3: suppliers:" },
        { "[tenant.a]\ntoken = env:ONE\nadmin = maybe", ":3: admin:" },
        { "[command.c]", ":1: argv: a value is required" },
        { "[command.c]\nargv = echo 'a", ":2: argv: a ' is never closed" },
        { "[command.c]\nargv = \"/bin/echo a\"", ":2: argv: there is no program" },
        { "[supplier.s]", ":1: url: a value is required" },
        { SUPPLIER "query_url = file:///etc/hosts", ":3: query_url: a URL must begin" },
        { SUPPLIER "query_url = http://s.example/", "plain HTTP" },
        { SUPPLIER "query_url = http://localhost.example/", "plain HTTP" },
        { SUPPLIER "query_url = http:///s.example/", "not a valid URL" },
        { SUPPLIER "query_url = https://s.example/a b", "not a valid URL" },
        { SUPPLIER "query_url = https://u:hunter2@s.example/", "a user or a password" },
        { SUPPLIER "query_url = https://s.example/?a=1&api_key=hunter2", "in clear" },
        { SUPPLIER "query_url = https://b%C3%BCcher.example/", "not ASCII" },
        { SUPPLIER "query_url = https://bücher.example/", "not ASCII" },
        { SUPPLIER "query_url = https://s.example{key}", "in the host" },
        { SUPPLIER "query_url = https://s.example/{id}", "unknown placeholder {id}" },
        { SUPPLIER "query_url = https://s.example/{order.id}", "unknown placeholder {order.id}" },
        { SUPPLIER "query_url = https://s.example/{param.}", "unknown placeholder" },
        { SUPPLIER "query_url = https://{param.shop}.example/", "in the host" },
        { SUPPLIER "method = GET", "neither POST nor PUT nor PATCH nor DELETE" },
        { SUPPLIER "key_header = Host", ":3: key_header: taskwell decides" },
        { SUPPLIER "key_header = X-Key\nheader.x-key = 1", ":4: header.x-key: taskwell decides" },
        { SUPPLIER "key_header =\nkey_retention = 1d", ":4: key_retention is set, but no send" },
        { SUPPLIER "key_in_body = /k\ncontent_type = text/xml", ":3: key_in_body needs" },
        { SUPPLIER "query_body = {}", ":3: query_body: this needs" },
        { POSTS "query_body = {\"id\": {order_id}}", ":5: query_body: invalid JSON" },
        { POSTS "query_body = {\"id\": \"{id}\"}", "unknown placeholder {id}" },
        { SUPPLIER "confirm_statuses = 201, 422", "status 422 is in both confirm_statuses" },
        { SUPPLIER "confirmed_values = REJECTED", "is in both" },
        { SUPPLIER "basic_user = a\nbasic_password = hunter2", ":4: basic_password: a secret cannot" },
        { SUPPLIER "basic_password = env:ONE", "needs a basic_user" },
        { SUPPLIER "basic_user = a:hunter2", "colon" },
        { SUPPLIER "basic_user = a\nheader.Authorization = env:ONE", "basic_user already decides" },
        { SUPPLIER "oauth_scope = all", ":3: oauth_token_url, oauth_client_id and" },
        { SUPPLIER "oauth_token_url = http://s.example/t", "plain HTTP" },
        { SUPPLIER "oauth_token_url = https://s.example/{param.a}", "cannot have a placeholder" },
        { SUPPLIER "proxy = socks5://p.example:1080", "must begin with http://" },
        { SUPPLIER "proxy = http://u:hunter2@p.example:3128", "in clear" },
        { SUPPLIER "proxy = http://p.example:3128/a", "nothing after" },
        { SUPPLIER "proxy = http://p.example:3128\nquery_url = http://127.0.0.1/", "and the proxy is not" },
        { SUPPLIER "query_url = https://s.example/#{key}", "never be sent" },
        { SUPPLIER "header.Authorization = Basic hunter2", ":3: header.Authorization: a credential" },
        { SUPPLIER "header.X-Api-Key = hunter2", "in clear" },
        { SUPPLIER "header.Two Words = 1", "not a valid name" },
        { SUPPLIER "header.idempotency-key = 1", "decides this header" },
        { SUPPLIER "header.A = 1\nheader.a = 2", ":4: header.a: this header was already" },
        { SUPPLIER "header.A = {orderid}", "unknown placeholder" },
        { SUPPLIER "header.A = a\x1B", "control character" },
        { SUPPLIER "secret = env:ONE, hunter2", ":3: secret: a secret cannot" },
        { SUPPLIER "window = 4s",
          ":3: window is too short for one send: connect_timeout and read_timeout need 5s" },
        { SUPPLIER "rate = 50", ":3: rate:" },
        { SUPPLIER "retry_schedule = 1s, later", ":3: retry_schedule: \"later\"" },
        { SUPPLIER "reject_statuses = 200", ":3: reject_statuses:" },
        { SUPPLIER "reject_statuses = 429", ":3: status 429 is in both" },
        { SUPPLIER "confirmed_values = rejected", ":3: \"rejected\" is in both" },
        { SUPPLIER "confirmed_values =", "no order could be confirmed" },
        { SUPPLIER "status_at = status", "not a JSON Pointer" },
        { SUPPLIER "settle = 1m\ncontract = webhook", ":3: settle: only the order contract" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], "", cases[i][1]);

    char *long_line = string_format("[server]\nuser = %020000d", 0);
    expect_refusal(long_line, "", ":2: the line is over 16 KiB");
    free(long_line);
}

Test(settings, a_mistake_in_a_flag_or_variable_is_named)
{
    expect_refusal("", "--worker=2", "unknown flag --worker (did you mean --workers?)");
    expect_refusal("", "--workers", "flag --workers needs a value");
    expect_refusal("", "--user --workers 2", "flag --user needs a value");
    expect_refusal("", "now", "unexpected argument \"now\"");
    expect_refusal("", "--workers 0", "flag --workers: ");
    expect_refusal("", "--db-url postgresql://u:hunter2@h/d", "flag --db-url: db_url: a password");
    expect_refusal("", "--config /no/such.ini", "could not read settings file \"/no/such.ini\"");
    setenv("TASK_GRACE", "x", 1);
    expect_refusal("", "", "variable TASK_GRACE: ");
    setenv("TASK_DB_URI", "postgresql://u:hunter2@h/d", 1);
    expect_refusal("", "", "unknown variable TASK_DB_URI (did you mean TASK_DB_URL?)");
}

Test(settings, no_problem_quotes_a_secret_url)
{
    static const char *const cases[][2] = {
        { "https://s.example/{hunter2}", "unknown placeholder" },
        { "https://s.example:hunter2/", "not a valid URL" },
        { "https://u:hunter2@s.example/", "a user or a password" },
        { "http://s.example/hunter2", "plain HTTP" },
        { "hunter2", "must begin with" },
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("URL", cases[i][0], 1);
        expect_refusal("[supplier.s]\nurl = env:URL", "", cases[i][1]);
    }
}

Test(settings, a_password_may_come_from_a_variable_or_a_file)
{
    settings_text_file("db", "postgresql://u:filed@a,b/d\n");

    struct settings *filed = settings_text_load("[server]\ndb_url = file:db\n");
    setenv("TASK_DB_URL", "postgresql://u:hunter2@h/d", 1);
    struct settings *variable = settings_text_load("");

    cr_expect_str_eq(filed->server.db_url, "postgresql://u:filed@a,b/d");
    cr_expect_str_eq(variable->server.db_url, "postgresql://u:hunter2@h/d");
    settings_free(filed);
    settings_free(variable);
}

Test(settings, a_secret_file_is_read_again_and_outlasts_a_bad_edit)
{
    static const char *const edits[][2] = {
        { "\uFEFFfirst\r\n", "first" }, { "second\n", "second" }, { "", "second" },
        { "a\nb", "second" },           { "third", "third" },
    };

    cr_assert(log_open(settings_text_file("log", ""), &problem));
    settings_text_file("secret", edits[0][0]);
    struct settings *settings =
        settings_text_load("[tenant.a]\ntoken = file:secret\n" SUPPLIER
                           "header.Authorization = file:secret\nsecret = env:TWO, file:secret\n");

    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        settings_text_file("secret", edits[i][0]);
        settings_refresh_secrets(settings);
        cr_expect_str_eq(secret_value(settings->catalog.tenants[0].token), edits[i][1]);
        cr_expect_str_eq(secret_value(settings->catalog.suppliers[0].headers[0].secret), edits[i][1]);
        cr_expect_str_eq(secret_value(settings->catalog.suppliers[0].signing.items[1]), edits[i][1]);
    }
    settings_free(settings);
}

Test(settings, the_pid_file_is_found_without_secrets_or_good_values)
{
    setenv("TASK_CONFIG",
           settings_text_file(
               "t.ini",
               "[server]\nstate_dir = /s\nworkers = 0\ndb_url = env:UNSET\n[tenant.a]\ntoken = env:UNSET\n"),
           1);

    struct settings *settings = settings_load_server(0, NULL, &problem);
    cr_assert_not_null(settings, "%s", problem.detail);
    cr_expect_str_eq(settings->server.pid_file, "/s/taskwell.pid");
    settings_free(settings);
}

static void expect_documented(const char *page, const char *section, const struct setting *setting)
{
    char *heading = string_format("\n## [%s", section);
    char *start = string_format("\n| `%s` | %s%s", setting->name, setting->preset ? "`" : "",
                                setting->preset ? setting->preset : "");
    const char *part = strstr(page, heading);

    cr_assert_not_null(part, "%s", heading);
    const char *row = strstr(part, start);
    cr_expect(row != NULL && row < strstr(part + 1, "\n## "), "docs/settings.md lacks%s", start);
    cr_expect(setting->webhook_preset == NULL || strstr(part, setting->webhook_preset) != NULL);
    free(heading);
    free(start);
}

Test(settings, the_manual_lists_each_with_its_default)
{
    FILE *file = fopen("docs/settings.md", "r");
    char *page = NULL;
    size_t room = 0;

    cr_assert(file != NULL && getdelim(&page, &room, '\0', file) > 0,
              "run the tests from the project's root");
    for (const struct section_table *table = section_tables; table < section_tables + SECTION_TYPES; table++)
        for (size_t i = 0; i < table->count; i++)
            expect_documented(page, table->name, &table->rows[i]);
    free(page);
    fclose(file);
}
