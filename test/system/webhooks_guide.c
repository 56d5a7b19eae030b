/* docs/webhooks.md, on a daemon that has no settings. */
#include <sys/stat.h>

#include "test/support/guide.h"

STORY(webhooks_guide, it_does_what_it_says_and_the_key_outlasts_a_restart)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start_on(NULL, "workers = 1");
    struct stat key;

    cr_assert_eq(guide_run(guide_read("docs/webhooks.md", stub), daemon), 4);
    eventually(stub_count(stub, "POST", "/webhook") == 4);
    cr_assert(stat(text("%s/secrets_key", daemon->state_dir), &key) == 0 && (key.st_mode & 0777) == 0600);

    const char *secret = at(reply_of(file_read(scratch("endpoint.json"))), "/secret");
    daemon_reload(daemon);
    assert_at(get(daemon, "/endpoints/lamps/secret"), "/secret", secret);
    daemon_stop(daemon);
    daemon_launch(daemon);
    assert_at(get(daemon, "/endpoints/lamps/secret"), "/secret", secret);
}
