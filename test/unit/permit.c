#include <criterion/criterion.h>
#include <stdlib.h>

#include "task/permit.h"
#include "test/unit/settings_text.h"

#define THINGS                                                                                               \
    "[supplier.near]\nurl = http://127.0.0.1:1/\n"                                                           \
    "[supplier.half]\nurl = http://127.0.0.1:1/\nquery_url = https://far.example/{key}\n"                    \
    "[supplier.hook-1]\ncontract = webhook\nurl = https://far.example/\n"                                    \
    "[command.run]\nargv = true\n"

#define ECHO(notify) "\"text\":\"t\",\"notify\":\"" notify "\""
#define ORDER(to) "\"kind\":\"deliver\",\"order_id\":\"1\",\"payload\":1,\"to\":\"" to "\""
#define COMMAND(name) "\"kind\":\"command\",\"payload\":1,\"command\":\"" name "\""

TestSuite(permit, .timeout = 60);

/* 0 if the task is allowed. */
static int status_of(const struct settings *settings, const char *tenant, const char *fields)
{
    struct problem problem;
    char *source = string_format("{\"id\":\"a\",%s}", fields);
    struct task *task = task_new(tenant, span_of(source), DRAFT_NEW, NULL, &problem, NULL);

    cr_assert_not_null(task, "%s", problem.detail);
    int status = permit_task(&settings->catalog, task, &problem) ? 0 : problem.status;
    task_free(task);
    free(source);
    return status;
}

Test(permit, without_tenants_only_loopback_is_reached_and_no_command_runs)
{
    struct settings *settings = settings_text_load(THINGS);

    cr_expect_eq(status_of(settings, "default", ORDER("near")), 0);
    cr_expect_eq(status_of(settings, "default", ORDER("half")), 403);
    cr_expect_eq(status_of(settings, "default", ECHO("hook-1")), 403);
    cr_expect_eq(status_of(settings, "default", COMMAND("run")), 403);
    cr_expect_eq(status_of(settings, "other", ORDER("near")), 403);
    settings_free(settings);
}

Test(permit, a_tenant_reaches_what_it_lists)
{
    setenv("A", "a", 1);
    setenv("B", "b", 1);
    struct settings *settings =
        settings_text_load(THINGS "[tenant.a]\ntoken = env:A\nsuppliers = half, hook-*, gone\n"
                                  "commands = *\n[tenant.b]\ntoken = env:B\n");

    cr_expect_eq(status_of(settings, "a", ORDER("half")), 0);
    cr_expect_eq(status_of(settings, "a", ORDER("near")), 403);
    cr_expect_eq(status_of(settings, "a", ORDER("gone")), 403);
    cr_expect_eq(status_of(settings, "a", COMMAND("run")), 0);
    cr_expect_eq(status_of(settings, "a", COMMAND("*")), 403);
    cr_expect_eq(status_of(settings, "a", ECHO("hook-1")), 0);
    cr_expect_eq(status_of(settings, "a", ECHO("half")), 400);
    cr_expect_eq(status_of(settings, "b", ORDER("half")), 403);
    cr_expect_eq(status_of(settings, "b", COMMAND("run")), 403);
    cr_expect_eq(status_of(settings, "default", ORDER("near")), 403);
    settings_free(settings);
}
