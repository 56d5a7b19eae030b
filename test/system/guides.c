/* The guides, run as their reader would. The stub's ledger is the judge. */
#include "test/support/guide.h"
#include "test/support/imitation.h"
#include "test/support/orders.h"

static const struct {
    const char *path;
    int blocks;
} guides[] = {
    { "docs/orders.md", 9 }, { "docs/flows.md", 6 },    { "docs/schedules.md", 3 },
    { "docs/jobs.md", 6 },   { "docs/webhooks.md", 4 }, { "docs/on-call.md", 6 },
};

/* As scripts/run does, with which each guide begins. */
static void run_example_daemon(const struct daemon *daemon)
{
    if (taskwell("status", "--config", daemon->config).status != 0)
        assert_exit(taskwell("start", "--config", daemon->config), 0);
}

/* Each guide meets what the earlier ones have left in the store and in the stub. */
STORY(guides, they_work_one_after_another)
{
    struct stub *stub = stub_start();
    const char *settings = keep(replaced(guide_read("scripts/example.ini", stub), "[supplier.acme]\n",
                                         "[supplier.acme]\n" QUICK_ROUNDS));
    struct daemon *daemon = daemon_prepare(NULL, "%s", settings);

    setenv("TASK_LISTEN", text("127.0.0.1:%d", daemon->port), true);
    run_example_daemon(daemon);
    cr_assert_eq(guide_run(strstr(guide_read("README.md", stub), "\n```sh\ncurl "), daemon), 1);
    for (size_t i = 0; i < COUNT_OF(guides); i++) {
        cr_assert_eq(guide_run(guide_read(guides[i].path, stub), daemon), guides[i].blocks);
        run_example_daemon(daemon);
    }

    const char *once[] = { "A-1",        "B-1", "B-2", "B-3",        "B-4",        "B-5",
                           "T-1",        "T-2", "F-1", "F-1-charge", "F-2-charge", "F-2-refund",
                           "F-3-charge", "F-3", "C-1", "C-2",        "C-3",        "C-4" };
    for (size_t i = 0; i < COUNT_OF(once); i++)
        cr_assert_eq(stub_orders(stub, once[i]), 1, "%s", once[i]);
    cr_assert_eq(stub_orders(stub, NULL), COUNT_OF(once));

    /* Only `taskwell try --twice` has sent an order that the stub had already. */
    cr_assert_eq(occurrences(stub_ledger(stub)->body, "\"requests\":1"), COUNT_OF(once) - 1);
    assert_at(get(daemon, "/tasks/B-2"), "/result", "S-3");
    assert_contains(stub_requests(stub)->body,
                    text("\\\"reference\\\" : \\\"%s\\\"", at(get(daemon, "/tasks/F-1-order"), "/result")));
    cr_assert_eq(count_at(get(daemon, "/tasks?kind=job&state=Succeeded"), "/tasks"), 3);
    assert_at(get(daemon, "/schedules"), "/schedules", "[]");
    assert_exit(taskwell("stop", "--config", daemon->config), 0);
}

STORY(guides, the_settings_for_a_real_supplier_are_good)
{
    const char *settings = guide_settings(guide_read("docs/orders.md", NULL));

    scratch_file("shop.token", "0123456789abcdef0123456789abcdef");
    scratch_file("acme.auth", "Bearer abc123");
    assert_exit(taskwell("check", "--config",
                         scratch_file("real.ini", keep(replaced(settings, "/etc/taskwell/", scratch(""))))),
                0);
}

STORY(guides, the_python_worker_for_jobs_is_the_one_that_the_packages_page_runs)
{
    const char *opening = "```python title=\"worker.py\"",
               *start = strstr(file_read("docs/jobs.md"), opening);

    cr_assert_not_null(start);
    assert_contains(file_read("docs/packages.md"),
                    text("%.*s", (int)(strstr(start, "\n```\n") - start), start));
}
