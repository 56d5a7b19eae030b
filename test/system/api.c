/* The routes that are not the life of a task, and the shapes of all. */
#include "api/routes.h"
#include "test/support/support.h"

STORY(api, any_id_leads_back_to_its_task)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *reply = submit(daemon, "\xef\xbb\xbf{'id': 'a/b c+%%?é', 'text': '<b>'}\r\n");

    assert_status(reply, 202);
    cr_assert_str_eq(header_of(reply, "Location"), "/tasks/a%2Fb%20c%2B%25%3F%C3%A9");
    assert_at(get(daemon, "%s", header_of(reply, "Location")), "/id", "a/b c+%?é");
    assert_at(get(daemon, "/tasks/a%%2fb%%20c+%%25%%3fé"), "/text", "<b>");

    accept_task(daemon, "{'id': 'a', 'text': 'x'}");
    assert_problem(get(daemon, "/tasks/a%%00b"), 404, "not_found");
    assert_problem(get(daemon, "/tasks/%%ff"), 404, "not_found");
    assert_problem(get(daemon, "/tasks/%s", repeated("a", 10000)), 404, "not_found");
}

STORY(api, resolve_and_retry_check_what_they_are_given)
{
    struct daemon *daemon = daemon_start("workers = 1");

    accept_task(daemon, "{'id': 'a', 'kind': 'fail', 'text': 'x'}");
    await_state(daemon, "a", "Failed");
    assert_problem(post(daemon, "/tasks/a/resolve", NULL), 400, "invalid_json");
    assert_problem(post(daemon, "/tasks/a/resolve", "{'action': 'fix'}"), 400, "invalid_request");
    assert_problem(post(daemon, "/tasks/a/resolve", "{'action': 'confirm'}"), 409, "not_unknown");
    assert_problem(post(daemon, "/tasks/b/resolve", "{'action': 'confirm'}"), 404, "not_found");

    struct reply *retry = post(daemon, "/tasks/a/retry", NULL);
    assert_status(retry, 202);
    cr_assert_str_eq(header_of(retry, "Location"), "/tasks/a~retry");
    assert_status(post(daemon, "/tasks/a/retry", NULL), 200);
}

STORY(api, status_and_metrics_tell_the_same_story)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = daemon_start("workers = 2\nmax_active = 2\n[supplier.acme]\n%s", stub->supplier);
    const char *order =
        "{'id': 'd', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'payload': {'order_id': 'o'}}";

    accept_task(daemon, "{'id': 'e', 'text': 'x'}");
    await_state(daemon, "e", "Succeeded");
    stub_fault(stub, "reject", 1);
    assert_status(post(daemon, "/tasks?when_full=queue", order), 202);
    await_state(daemon, "d", "Failed");
    eventually(active_slots(daemon) == 0);
    accept_task(daemon, "{'id': 'w1', 'kind': 'wait', 'text': 'x'}");
    accept_task(daemon, "{'id': 'w2', 'kind': 'wait', 'text': 'x'}");
    struct reply *full = submit(daemon, "{'id': 'late', 'text': 'x'}");
    assert_problem(full, 503, "at_capacity");
    cr_assert_str_eq(header_of(full, "Retry-After"), "1");

    struct reply *status = get(daemon, "/status");
    assert_at(status, "/active", "2");
    assert_at(status, "/max_active", "2");
    cr_assert(count_at(status, "/workers") == 2 && count_at(status, "/slots") == 2);
    assert_at(
        status, "/suppliers",
        quoted(
            "[{'name':'acme','active':0,'max_concurrent':2,'paused':false,'down':false,'can_query':true}]"));
    assert_at(status, "/finished", quoted("{'succeeded':1,'failed':1,'cancelled':0,'unknown':0}"));

    const char *metrics = get(daemon, "/metrics")->body;
    assert_contains(metrics, "\ntaskwell_http_requests_total{status=\"202\"} 4\n");
    assert_contains(metrics, "\ntaskwell_refusals_total{code=\"at_capacity\"} 1\n");
    assert_contains(metrics, "\ntaskwell_slots_active 2\n");
    assert_contains(metrics, "{kind=\"deliver\",supplier=\"acme\",outcome=\"rejected\"} 1\n");
    assert_contains(metrics,
                    "\ntaskwell_call_duration_seconds_count{kind=\"deliver\",supplier=\"acme\"} 1\n");
    assert_exit(run_program(ARGS("promtool", "check", "metrics"), metrics), 0);
}

STORY(api, the_alert_rules_and_the_manual_name_the_metrics_that_exist)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *metrics = get(daemon, "/metrics")->body, *manual = file_read("docs/monitoring.md");
    const char *rules = file_read("scripts/package/alerts.yml");
    const char *letters = "abcdefghijklmnopqrstuvwxyz_";

    assert_exit(run_program(ARGS("promtool", "check", "rules", "scripts/package/alerts.yml"), NULL), 0);
    for (const char *name = rules; (name = strstr(name, "taskwell_")) != NULL; name++) {
        char *whole = text("%.*s", (int)strspn(name, letters), name), *bucket = strstr(whole, "_bucket");

        if (bucket != NULL)
            *bucket = '\0';
        assert_contains(metrics, text("# TYPE %s ", whole));
    }
    for (const char *line = metrics; (line = strstr(line, "# TYPE ")) != NULL;) {
        line += strlen("# TYPE ");
        assert_contains(manual, text("`%.*s`", (int)strspn(line, letters), line));
    }
}

STORY(api, the_console_is_served_under_a_strict_policy)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *page = get(daemon, "/?from=bookmark");
    const char *policy = header_of(page, "Content-Security-Policy");

    cr_assert_str_eq(page->body, file_read("worker/console/index.html"));
    assert_contains(header_of(page, "Content-Type"), "text/html");
    assert_contains(policy, "default-src 'none'");
    cr_assert_not(contains(policy, "unsafe"));
    assert_problem(get(daemon, "/console/..%%2Fapi%%2Fopenapi.json"), 404, "not_found");
    assert_problem(get(daemon, "/console/index.html%%00"), 404, "not_found");
}

static void check_parameters(const struct reply *description, const struct json *operation,
                             const struct route *route)
{
    size_t described = 0;

    JSON_EACH (given, json_member(operation, "parameters")) {
        const char *reference = keep(json_text(json_member(given, "$ref")));
        const struct json *parameter = reference ? json_pointer(description->json, reference + 1) : given;
        const char *name = keep(json_text(json_member(parameter, "name")));

        if (json_is_text(json_member(parameter, "in"), "query")) {
            cr_assert(query_takes(span_of(name), route->parameters), "%s has no %s", route->path, name);
            described++;
        }
    }
    cr_assert_eq(described, query_count_taken(route->parameters),
                 "%s takes a parameter that is not described", route->path);
}

STORY(api, the_description_matches_the_route_table)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *description = get(daemon, "/openapi.json");
    const struct json *paths = json_member(description->json, "paths");
    int described = 0;

    assert_at(description, "/info/version", at(get(daemon, "/status"), "/version"));
    JSON_EACH (path, paths)
        JSON_EACH (operation, path)
            described++;
    for (const struct route *route = routes; route->path != NULL; route++, described--) {
        static const char *const methods[] = {
            [HTTP_GET] = "get", [HTTP_POST] = "post", [HTTP_PUT] = "put", [HTTP_DELETE] = "delete"
        };
        const struct json *operation = json_member(json_member(paths, route->path), methods[route->method]);

        cr_assert_not_null(operation, "%s is not described", route->path);
        cr_assert_eq(json_member(operation, "security") != NULL, route->audience == FOR_ANYONE, "%s",
                     route->path);
        check_parameters(description, operation, route);
    }
    cr_assert_eq(described, 0, "an operation is described that has no route");
}
