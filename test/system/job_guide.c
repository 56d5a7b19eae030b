/* The guide to jobs, run as its reader would. */
#include "test/support/guide.h"

STORY(job_guide, its_commands_do_what_it_says)
{
    struct daemon *daemon = daemon_start("%s", "");

    cr_assert_eq(guide_run(guide_read("docs/jobs.md", NULL), daemon), 6);
    cr_assert_eq(rows_where(daemon->database, "kind = 'job' AND state = 'Succeeded'"), 3);
}

STORY(job_guide, its_python_worker_is_the_one_that_the_packages_page_runs)
{
    const char *opening = "```python title=\"worker.py\"",
               *start = strstr(file_read("docs/jobs.md"), opening);

    cr_assert_not_null(start);
    assert_contains(file_read("docs/packages.md"),
                    text("%.*s", (int)(strstr(start, "\n```\n") - start), start));
}
