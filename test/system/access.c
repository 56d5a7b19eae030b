#include "api/routes.h"
#include "test/support/support.h"

#define SHOP "shop-token-0123456789abcdef"
#define RIVAL "rival-token-0123456789abcdef"
#define OPS "ops-token-0123456789abcdef"

static struct daemon *start_with_tenants(const struct stub *stub)
{
    const char *url = stub ? stub->url : text("http://127.0.0.1:%d", free_port());

    setenv("RIVAL", RIVAL, 1);
    setenv("OPS", OPS, 1);
    return daemon_start("workers = 1\n"
                        "[tenant.shop]\ntoken = file:%s\nsuppliers = acme\n"
                        "[tenant.rival]\ntoken = env:RIVAL\nsuppliers = zen\n"
                        "[tenant.ops]\ntoken = env:OPS\nadmin = yes\n"
                        "[supplier.acme]\nurl = %s/orders\nretry_schedule =\n"
                        "[supplier.zen]\nurl = %s/orders",
                        scratch_file("token", SHOP "\n"), url, url);
}

#define ORDER "{'id': 'a', 'kind': 'deliver', 'to': 'acme', 'order_id': 'o', 'payload': {'order_id': 'o'}}"

STORY(access, every_route_but_the_public_ones_needs_a_token)
{
    static const char *const wrong[] = { "Bearer", "Bearer " SHOP "x", "Bearer shop-token", "Basic " SHOP,
                                         SHOP };
    struct daemon *daemon = start_with_tenants(NULL);
    const char *public = "";

    for (const struct route *route = routes; route->path != NULL; route++) {
        static const char *const methods[] = {
            [HTTP_GET] = "GET", [HTTP_POST] = "POST", [HTTP_PUT] = "PUT", [HTTP_DELETE] = "DELETE"
        };
        struct reply *reply = http(daemon, .method = methods[route->method], .path = route->path);

        if (reply->status != 401)
        public = text("%s %s", public, route->path);
    }
    cr_assert_str_eq(public, " /callbacks/{supplier} /healthz /readyz /openapi.json / /console/{name}");

    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        struct reply *reply = http(daemon, .path = "/status", .headers = text("Authorization: %s", wrong[i]));

        assert_problem(reply, 401, "unauthorized");
        cr_assert_str_eq(header_of(reply, "WWW-Authenticate"), "Bearer");
        cr_assert_not(contains(reply->body, "shop-token"));
    }
    assert_status(
        http(daemon, .path = "/status", .headers = "authorization: bearer  " SHOP "\nHost: tasks.example"),
        200);
    cr_assert_not(contains(daemon_log(daemon), "shop-token"));
}

STORY(access, a_tenant_reaches_nothing_of_another)
{
    struct daemon *daemon = start_with_tenants(NULL);
    const char *claims = "X-Tenant: shop\nX-Forwarded-User: shop\nCookie: tenant=shop\nSupplier-Id: acme";

    daemon->token = SHOP;
    accept_task(daemon, "{'id': 'w', 'kind': 'wait', 'text': 'private'}");

    daemon->token = RIVAL;
    assert_problem(http(daemon, .path = "/tasks/w", .headers = claims), 404, "not_found");
    assert_problem(cancel(daemon, "w"), 404, "not_found");
    assert_problem(post(daemon, "/tasks/w/retry", NULL), 404, "not_found");
    assert_problem(post(daemon, "/tasks/w/resolve", "{'action': 'abandon'}"), 404, "not_found");
    assert_problem(get(daemon, "/tasks/w?tenant=shop"), 403, "not_allowed");
    assert_problem(get(daemon, "/tasks?tenant=nobody"), 403, "not_allowed");
    assert_problem(get(daemon, "/metrics"), 403, "not_allowed");
    assert_problem(http(daemon, .path = "/tasks", .headers = claims, .body = quoted(ORDER)), 403,
                   "not_allowed");
    assert_at(post(daemon, "/batch", ORDER), "/results/0/code", "not_allowed");
    assert_at(get(daemon, "/tasks?tenant=rival"), "/tasks", "[]");
    assert_at(get(daemon, "/summary"), "/open", "[]");
    assert_problem(http(daemon, .path = "/tasks/w",
                        .headers = "Authorization: Bearer " RIVAL "\nAuthorization: Bearer " SHOP),
                   400, "invalid_request");

    struct reply *status = get(daemon, "/status");
    assert_at(status, "/slots", "[]");
    assert_at(status, "/finished", ABSENT);
    cr_assert(count_at(status, "/suppliers") == 1 && same(at(status, "/suppliers/0/name"), "zen"));

    accept_task(daemon, "{'id': 'w', 'kind': 'wait', 'text': 'its own'}");
    assert_at(cancel(daemon, "w"), "/state", "Cancelled");
    daemon->token = SHOP;
    assert_at(get(daemon, "/tasks/w"), "/state", "Running");
    assert_at(get(daemon, "/status"), "/slots/0/id", "w");
}

STORY(access, an_admin_acts_for_a_tenant_under_its_own_name)
{
    struct stub *stub = stub_start();
    struct daemon *daemon = start_with_tenants(stub);

    daemon->token = OPS;
    stub_fault(stub, "drop_after_commit", 1);
    assert_problem(post(daemon, "/tasks?tenant=rival", ORDER), 403, "not_allowed");
    cr_assert_str_eq(header_of(post(daemon, "/tasks?tenant=shop", ORDER), "Location"),
                     "/tasks/a?tenant=shop");
    assert_at(http(daemon, .path = "/tasks/a?tenant=shop", .headers = "Prefer: wait=20"), "/state",
              "Unknown");
    assert_problem(get(daemon, "/tasks/a"), 404, "not_found");
    assert_problem(get(daemon, "/tasks?tenant=shpo"), 400, "invalid_request");

    struct reply *resolved =
        post(daemon, "/tasks/a/resolve?tenant=shop", "{'action': 'confirm', 'reference': 'R1'}");
    assert_at(resolved, "/result", "R1");
    assert_at(resolved, "/delivery/attempts/1/actor", "ops");
    assert_status(get(daemon, "/metrics"), 200);
    cr_assert_eq(count_at(get(daemon, "/status"), "/suppliers"), 2);
}

STORY(access, a_changed_token_file_takes_effect_by_itself)
{
    struct daemon *daemon = start_with_tenants(NULL);

    scratch_file("token", "new-" SHOP);
    eventually(http(daemon, .path = "/status", .token = "new-" SHOP)->status == 200);
    assert_status(http(daemon, .path = "/status", .token = SHOP), 401);

    scratch_file("token", RIVAL);
    eventually(http(daemon, .path = "/status", .token = RIVAL)->status == 401);
}

STORY(access, without_tenants_no_other_site_is_served)
{
    static const char *const foreign[] = {
        "Host: shop.example",
        "Host: localhost.shop.example",
        "Host: 127.0.0.1.shop.example:80",
        "Host: localhost:1@x",
        "Origin: https://shop.example",
        "Origin: null",
        "Host: localhost:1\nOrigin: http://localhost:2",
    };
    static const char *const own[] = { "Host: LOCALHOST", "Host: [::1]:80",
                                       "Host: 127.0.0.2:1\nOrigin: http://127.0.0.2:1" };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        assert_problem(
            http(daemon, .path = "/tasks", .headers = foreign[i], .body = quoted("{'id': 'a', 'text': 'x'}")),
            403, "not_allowed");
    cr_assert_eq(rows_where(daemon->database, "true"), 0);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        assert_status(http(daemon, .path = "/metrics", .headers = own[i]), 200);
}
