/* The packages for Python and Node against the real daemon: their own checks, and the page about them. */
#include <sys/stat.h>

#include "base/version.h"
#include "test/support/guide.h"
#include "test/support/lossy.h"
#include "test/support/mock.h"

#define PYTHON "/usr/bin/python3" /* Debian's, which has psycopg */
#define JOB "'kind': 'job', 'queue': 'q'"

enum language { IN_PYTHON, IN_NODE };

#define STORY_IN_EACH(name)                                                                                  \
    static void each_##name(enum language language);                                                         \
    STORY(package_python, name)                                                                              \
    {                                                                                                        \
        each_##name(IN_PYTHON);                                                                              \
    }                                                                                                        \
    STORY(package_node, name)                                                                                \
    {                                                                                                        \
        each_##name(IN_NODE);                                                                                \
    }                                                                                                        \
    static void each_##name(enum language language)

static const char *in_clients(const char *path)
{
    return text("%s/%s", (char *)keep(realpath("scripts/clients", NULL)), path);
}

static void offer_python_package(void)
{
    setenv("PYTHONPATH", in_clients("python"), 1);
    setenv("PYTHONPYCACHEPREFIX", built("pycache"), 1);
}

static struct daemon *start_daemon(const char *settings)
{
    setenv("TASK_TOKEN", "package-test-token-0123456789", 1);
    setenv("SECRETS_KEY", "package-test-key-0123456789abcdef", 1);

    struct daemon *daemon = daemon_start("workers = 1\n%s", settings);
    daemon->token = getenv("TASK_TOKEN");
    setenv("TASK_URL", daemon->url, 1);
    offer_python_package();
    return daemon;
}

#define SHOP "[tenant.shop]\ntoken = env:TASK_TOKEN\n"
#define SHOP_WITH_ENDPOINTS                                                                                  \
    "secrets_key = env:SECRETS_KEY\nendpoint_networks = 127.0.0.0/8\n" SHOP "endpoints = yes\n"

static void run_checks(enum language language, const char *part, const struct daemon *daemon)
{
    setenv("LOSSY_URL", lossy_url(daemon), 1);

    struct outcome outcome =
        language == IN_PYTHON
            ? run_program(ARGS("env", "-C", in_clients("python/tests"), PYTHON, "-m", "unittest",
                               text("test_%s", part)),
                          NULL)
            : run_program(
                  ARGS("node", "--test-reporter=spec", in_clients(text("node/test/%s.test.js", part))), NULL);
    const char *said = text("%s%s", outcome.out, outcome.err);

    cr_assert_eq(outcome.status, 0, "%.8000s", said);
    cr_assert_not(contains(said, "Ran 0 tests") || contains(said, "pass 0"), "%.8000s", said);
}

STORY_IN_EACH(its_checks_of_tasks_pass)
{
    struct daemon *daemon = start_daemon(SHOP);
    const char *certificate = make_certificate("daemon", "localhost");
    struct mock *secure = mock_start_tls(certificate, scratch("daemon.key"), NULL);

    mock_reply(secure, 200, "{'id': 'a'}");
    setenv("HTTPS_URL", secure->url, 1);
    setenv("HTTPS_CA_FILE", certificate, 1);
    setenv("TASK_DB_URL", daemon->database->url, 1);
    setenv("PSQL", postgres_program("psql"), 1);
    run_checks(language, "client", daemon);
    assert_contains(
        file_read(in_clients(language == IN_PYTHON ? "python/pyproject.toml" : "node/package.json")),
        "\"" TASKWELL_VERSION "\"");
}

STORY_IN_EACH(its_checks_of_workers_pass)
{
    run_checks(language, "worker", start_daemon(SHOP));
}

STORY_IN_EACH(its_checks_of_endpoints_pass)
{
    struct mock *receiver = mock_start();

    mock_reply(receiver, 200, "{}");
    setenv("RECEIVER_URL", receiver->url, 1);
    run_checks(language, "endpoints", start_daemon(SHOP_WITH_ENDPOINTS));
}

static pid_t start_patient_worker(enum language language)
{
    const char *script =
        language == IN_PYTHON ? "python/tests/patient_worker.py" : "node/test/patient-worker.js";

    return process_start(
        ARGS("env", "-C", scratch(""), language == IN_PYTHON ? PYTHON : "node", in_clients(script)),
        scratch("worker.log"));
}

static int runs(void)
{
    return occurrences(file_read(scratch("runs")), "\n");
}

STORY_IN_EACH(a_stopping_worker_finishes_its_jobs_and_waits_for_the_daemon)
{
    struct daemon *daemon = start_daemon(SHOP);

    queue_tasks(daemon, "j", 3, JOB);
    pid_t worker = start_patient_worker(language);
    eventually(runs() == 2);
    daemon_kill(daemon);
    kill(worker, SIGTERM);
    eventually(contains(file_read(scratch("worker.log")), "trying again"));
    scratch_file("go", "");
    daemon_launch(daemon);
    cr_assert_eq(process_wait(worker), 0, "%s", file_read(scratch("worker.log")));
    cr_assert_eq(rows_where(daemon->database, "state = 'Succeeded'"), 2);
    cr_assert_eq(rows_where(daemon->database, "state = 'Queued'"), 1);
}

STORY_IN_EACH(a_stopping_worker_asks_for_no_new_job)
{
    struct mock *daemon = lossy_first_take();

    setenv("TASK_URL", daemon->url, 1);
    offer_python_package();
    assert_stop_only_repeats(daemon, start_patient_worker(language));
}

STORY_IN_EACH(a_run_whose_lease_went_to_another_is_interrupted)
{
    struct daemon *daemon = start_daemon(SHOP);
    pid_t worker = start_patient_worker(language);

    accept_task(daemon, "{'id': 'other', " JOB "}"); /* so that no take of the frozen worker waits */
    accept_task(daemon, "{'id': 'a', " JOB ", 'idempotent': true, 'retry_schedule': ['1ms']}");
    eventually(runs() == 2);
    process_freeze(worker);
    eventually(count_at(post(daemon, "/queues/q/take", "{}"), "/jobs") == 1);
    kill(worker, SIGCONT);
    eventually(file_exists(scratch("interrupted")));
    scratch_file("go", "");
    await_state(daemon, "other", "Succeeded"); /* by its late report */
    cr_assert_str_eq(state_of(daemon, "a"), "Running");
}

/* Saves each block that opens like ```python title="worker.py" under that name. */
static void save_files_of(const char *page)
{
    static const char *const openings[] = { "```python title=\"", "```js title=\"" };

    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        for (const char *name = page; (name = strstr(name, openings[i])) != NULL;) {
            const char *code = strchr(name += strlen(openings[i]), '\n') + 1;

            scratch_file(text("%.*s", (int)strcspn(name, "\""), name),
                         text("%.*s", (int)(strstr(code, "```") - code), code));
        }
    }
}

STORY(package_guide, its_examples_run)
{
    const char *page = guide_read("docs/packages.md", stub_start());
    struct daemon *daemon = start_daemon(SHOP_WITH_ENDPOINTS);

    save_files_of(page);
    cr_assert_eq(mkdir(scratch("node_modules"), 0755), 0);
    cr_assert_eq(symlink(in_clients("node"), scratch("node_modules/taskwell")), 0);
    setenv("PATH", text("/usr/bin:%s", getenv("PATH")), 1);
    cr_assert_geq(guide_run(page, daemon), 3);
}
