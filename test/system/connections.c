/* A worker's connections to the store. */
#include "test/support/endpoints.h"

STORY(connections, one_serves_every_sort_of_request)
{
    static const char *const reads[] = { "/tasks",     "/summary",     "/tasks/a/flow", "/sequences",
                                         "/bulk",      "/queues",      "/doctor",       "/schedules",
                                         "/endpoints", "/schedules/a", "/endpoints/a" };
    static const char *const changes[] = {
        "/queues/a/pause",    "/schedules/a/pause",  "/schedules/a/resume",
        "/endpoints/a/pause", "/endpoints/a/resume", "/endpoints/a/rotate"
    };
    struct daemon *daemon = daemon_start("workers = 1\n%s", with_secrets_key());

    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        int status = get(daemon, "%s", reads[i])->status;

        cr_assert(status == 200 || status == 404, "%s gave %d", reads[i], status);
    }
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        int status = post(daemon, changes[i], NULL)->status;

        cr_assert(status == 200 || status == 404, "%s gave %d", changes[i], status);
    }
    assert_status(delete_endpoint(daemon, "a"), 404);
}
