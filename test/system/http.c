/* The HTTP server, whatever the route. */
#include <sys/socket.h>

#include "test/support/support.h"

#define SMUGGLED "GET /status HTTP/1.1\r\n\r\n" /* 24 bytes */

/* All that the daemon says to these bytes before it closes the connection. */
static const char *converse(const struct daemon *daemon, const char *bytes)
{
    int socket = socket_to(daemon->port);

    socket_say(socket, bytes);
    const char *said = socket_drain(socket);
    close(socket);
    return said;
}

STORY(http, errors_are_problems_with_a_code)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *reply = get(daemon, "/nothing");

    assert_problem(reply, 404, "not_found");
    cr_assert_str_eq(header_of(reply, "Content-Type"), "application/problem+json");
    assert_at(reply, "/title", "Not Found");
    assert_contains(at(reply, "/detail"), "/nothing");

    reply = http(daemon, .method = "DELETE", .path = "/tasks");
    assert_problem(reply, 405, "method_not_allowed");
    cr_assert_str_eq(header_of(reply, "Allow"), "GET, HEAD, POST");
    assert_problem(get(daemon, "/tasks/a/cancel"), 405, "method_not_allowed");
    assert_problem(get(daemon, "/tasks%%00x"), 404, "not_found");
    assert_problem(get(daemon, "//tasks/status"), 404, "not_found");
    assert_problem(get(daemon, "/\x1b[2J\xff\""), 404, "not_found");
    assert_problem(get(daemon, "/tasks/a%%zz"), 400, "invalid_request");
    assert_problem(get(daemon, "/tasks/a?wait=5"), 400, "invalid_request");
}

STORY(http, ambiguous_framing_is_refused_and_its_body_never_runs)
{
    static const char *const heads[] = {
        "POST /tasks HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 24",
        "POST /tasks HTTP/1.1\r\nContent-Length : 24",
        "POST /tasks HTTP/1.1\r\nContent-Length: +0",
        "POST /tasks HTTP/1.1\r\nContent-Length: -1",
        "POST /tasks HTTP/1.1\r\nTransfer-Encoding: gzip",
        "POST /tasks HTTP/1.1\r\nTransfer-Encoding: gzip, chunked",
        "POST /tasks HTTP/1.1\r\nTransfer-Encoding: chunked\r\nContent-Length: 0",
        "POST /tasks HTTP/1.1\r\nHost: localhost\r\nHost: localhost",
        "HEAD /healthz HTTP/1.1\r\nContent-Length: 24",
        "HEAD /healthz HTTP/1.1\r\nTransfer-Encoding: chunked",
        "BREW /tasks HTTP/1.1\r\nContent-Length: 24",
        "TRACE /tasks HTTP/1.1\r\nContent-Length: 24",
        "CONNECT localhost:1 HTTP/1.1",
    };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        const char *said = converse(daemon, text("%s\r\n\r\n" SMUGGLED, heads[i]));

        cr_assert(strncmp(said, "HTTP/1.1 4", 10) == 0 && occurrences(said, "HTTP/1.1 2") == 0, "%s: %s",
                  heads[i], said);
    }
}

STORY(http, one_connection_serves_pipelined_chunked_and_head_requests_in_order)
{
    struct daemon *daemon = daemon_start("workers = 1");
    int socket = socket_to(daemon->port);

    socket_say(socket, quoted("POST /tasks HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                              "a\r\n{'id':'a',\r\nb\r\n'text':'x'}\r\n0\r\n\r\n"
                              "HEAD /healthz HTTP/1.1\r\n\r\n"
                              "GET /tasks/a HTTP/1.1\r\nPrefer: wait=20\r\n\r\n"));
    assert_status(http_read(socket), 202);
    cr_assert_str_eq(header_of(http_read_head(socket), "Content-Length"), "16");
    assert_at(http_read(socket), "/state", "Succeeded");

    socket_say(socket, repeated("GET /healthz HTTP/1.1\r\n\r\n", 500));
    for (int i = 0; i < 500; i++)
        assert_status(http_read(socket), 200);
}

STORY(http, connections_close_when_the_client_expects_it)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *old = "GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n";

    cr_assert_eq(occurrences(converse(daemon, old), " 200 OK"), 2);
    assert_contains(converse(daemon, "GET /healthz HTTP/1.1\r\nConnection: TE, close\r\n\r\n"),
                    "Connection: close");

    int socket = http_begin(daemon, .path = "/tasks", .body = quoted("{'id': 'a', 'text': 'x'}"));
    shutdown(socket, SHUT_WR);
    assert_status(http_finish(socket), 202);
}

STORY(http, a_client_that_expects_100_continue_gets_it)
{
    struct daemon *daemon = daemon_start("workers = 1");
    int socket = socket_to(daemon->port);

    socket_say(socket, "POST /tasks HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 21\r\n\r\n");
    assert_status(http_read_head(socket), 100);
    socket_say(socket, quoted("{'id':'a','text':'x'}"));
    assert_status(http_read(socket), 202);
    assert_status(http_on(socket, .path = "/tasks/a"), 200);
}

STORY(http, a_chunk_size_line_is_refused_at_a_small_limit_and_a_body_without_lines_is_not)
{
    struct daemon *daemon = daemon_start("workers = 1");
    const char *draft = quoted(text("{'id': 'a', 'text': '%s'}", repeated("f", 50000)));
    const char *chunked = "POST /tasks HTTP/1.1\r\ntransfer-encoding:  Chunked\r\n\r\n";
    int socket = socket_to(daemon->port);

    socket_say(socket, text("%s%zx\r\n%s\r\n0\r\nX: y\r\n\r\n", chunked, strlen(draft), draft));
    assert_status(http_read(socket), 202);
    assert_status(http_on(socket, .path = "/tasks", .body = draft), 200);
    socket_say(socket, text("%s1\r\n{\r\n%s", chunked, repeated("0", 1100)));
    struct reply *reply = http_read(socket);
    assert_problem(reply, 400, "invalid_request");
    assert_contains(at(reply, "/detail"), "chunk-size line");
}

STORY(http, a_body_in_another_encoding_is_refused_by_name)
{
    static const struct {
        const char *headers, *body;
        size_t size;
        const char *words;
    } cases[] = {
        { "Content-Encoding: gzip", "\x1f\x8b\x08", 3, "send it uncompressed" },
        { NULL, "\x1f\x8b\x08", 3, "gzip" },
        { NULL, "\xff\xfe{\0}\0", 6, "UTF-16" },
        { NULL, "{\0}\0", 4, "UTF-16" },
        { NULL, "\0{\0}", 4, "UTF-16" },
        { NULL, "{\"id\": \"a\", \"text\": \"caf\xe9\"}", 0, "UTF-8" },
        { NULL, "id=a&text=x", 0, "URL-encoded form" },
        { NULL, "%7B%22id%22%3A%22a%22%7D", 0, "URL-encoded form" },
        { NULL, "------x\r\nContent-Disposition: form-data", 0, "multipart" },
    };
    struct daemon *daemon = daemon_start("workers = 1");

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct reply *reply = http(daemon, .path = "/tasks", .headers = cases[i].headers,
                                   .body = cases[i].body, .size = cases[i].size);
        assert_status(reply, 400);
        assert_contains(at(reply, "/detail"), cases[i].words);
    }
    assert_status(http(daemon, .path = "/tasks", .headers = "Content-Encoding: identity",
                       .body = quoted("\xef\xbb\xbf{'id': 'a', 'text': 'x'}")),
                  202);
}

STORY(http, names_times_and_health_checks_work_as_people_write_them)
{
    struct stub *stub = stub_start();
    struct daemon *daemon =
        daemon_start("workers = 1\n[supplier.shop]\nurl = HTTP://Shop.localhost:%d/orders", stub->port);

    accept_task(daemon, "{'id': 'a', " ORDER_FOR("shop") "}");
    await_state(daemon, "a", "Succeeded");
    assert_status(http(daemon, .path = "/status", .headers = "Host: tasks.LOCALHOST:1"), 200);
    assert_status(http(daemon, .method = "OPTIONS", .path = "/readyz"), 200);
    assert_status(http(daemon, .method = "OPTIONS", .path = "/tasks"), 405);

    accept_task(daemon, "{'id': 'b', 'text': 'x', 'run_at': '2100-01-02T03:04:05+0000'}");
    sql(daemon->database,
        "SELECT taskwell.submit('{\"id\": \"c\", \"text\": \"x\", \"run_at\": \"2100-01-02 05:04:05+02\"}')");
    assert_at(get(daemon, "/tasks/b"), "/next_run_at", "2100-01-02T03:04:05.000000Z");
    assert_at(get(daemon, "/tasks/c"), "/next_run_at", "2100-01-02T03:04:05.000000Z");
}

STORY(http, the_manuals_proxy_recipe_keeps_any_id_whole)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct daemon front = { .port = free_port() };
    const char *script = "sed -n '/^```nginx/,/^```$/{/```/d; s/127.0.0.1:8080/127.0.0.1:'$1'/; "
                         "s/listen .*;/listen 127.0.0.1:'$2';/; /ssl_/d; p}' \"$0\"";
    struct outcome recipe = run_program(
        ARGS("sh", "-c", script, "docs/operations.md", text("%d", daemon->port), text("%d", front.port)),
        NULL);
    const char *settings = text("daemon off; master_process off; pid pid; events {}\n"
                                "http { access_log off; client_body_temp_path t; proxy_temp_path t; "
                                "fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;\n%s}",
                                recipe.out);
    int probe;

    process_start(ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", scratch(""), "-c",
                       scratch_file("nginx.conf", settings)),
                  scratch("nginx.log"));
    eventually((probe = socket_try(front.port)) >= 0);
    close(probe);
    assert_status(post(&front, "/taskwell/tasks", "{'id': 'inv/2027//7 %?', 'text': 'x'}"), 202);
    assert_at(
        http(&front, .path = "/taskwell/tasks/inv%2F2027%2F%2F7%20%25%3F", .headers = "Prefer: wait=20"),
        "/state", "Succeeded");
    cr_assert_eq(count_at(get(&front, "/taskwell/tasks?state=Failed"), "/tasks"), 0);
    assert_status(http(&front, .path = "/taskwell/batch", .body = text("[%s]", repeated(" ", 2 << 20))), 200);
    assert_exit(taskwell("get", "inv/2027//7 %?", "--url", text("http://127.0.0.1:%d/taskwell", front.port)),
                0);
}

STORY(http, request_ids_are_taken_or_made)
{
    struct daemon *daemon = daemon_start("workers = 1");
    struct reply *reply = http(daemon, .path = "/tasks", .headers = "x-request-id: r-1",
                               .body = quoted("{'id': 'a', 'text': 'x'}"));

    cr_assert_str_eq(header_of(reply, "X-Request-Id"), "r-1");
    assert_at(get(daemon, "/tasks/a"), "/request_id", "r-1");
    eventually(logged(daemon, "TASK_FINAL", "id=a ", "request_id=r-1") == 1);

    reply = http(daemon, .path = "/tasks", .headers = "X-Request-Id: \x1b[2J\xff",
                 .body = quoted("{'id': 'b', 'text': 'x'}"));
    cr_assert_eq(strspn(at(reply, "/request_id"), "0123456789abcdef"), 24);
    assert_at(reply, "/request_id", header_of(reply, "X-Request-Id"));
    cr_assert_str_neq(header_of(get(daemon, "/nothing"), "X-Request-Id"), at(reply, "/request_id"));
}

STORY(http, a_reload_lets_open_connections_finish_and_then_closes_them)
{
    struct daemon *daemon = daemon_start("workers = 1");
    int socket = socket_to(daemon->port);

    assert_status(http_on(socket, .path = "/healthz"), 200);
    socket_say(socket, quoted("POST /tasks HTTP/1.1\r\nContent-Length: 21\r\n\r\n{'id':'a',"));
    pid_t old = daemon_workers(daemon).items[0];
    daemon_reload(daemon);
    socket_say(socket, quoted("'text':'x'}"));
    assert_status(http_read(socket), 202);
    cr_assert_str_empty(socket_drain(socket));
    eventually(!process_is_alive(old));
    await_state(daemon, "a", "Succeeded");
}

static struct daemon *prepare_https(void)
{
    assert_exit(
        run_program(ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                         "-nodes", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out",
                         scratch("cert"), "-keyout", scratch("key")),
                    NULL),
        0);
    return daemon_prepare(database_new(), "workers = 1\ntls_cert = %s\ntls_key = %s", scratch("cert"),
                          scratch("key"));
}

#define curl(...)                                                                                            \
    run_program(ARGS("curl", "-sS", "--noproxy", "*", "--cacert", scratch("cert"), __VA_ARGS__), NULL)

STORY(http, https_serves_everything_and_nothing_in_plain_text)
{
    struct daemon *daemon = prepare_https();
    const char *tasks = text("https://127.0.0.1:%d/tasks", daemon->port), *big = repeated("x", 900000);

    daemon_launch(daemon);
    const char *draft = scratch_file("draft", quoted(text("{'id': 'a', 'text': '%s'}", big)));
    struct outcome sent = curl("-H", "Prefer: wait=20", "--data-binary", text("@%s", draft), tasks);
    assert_at(reply_of(sent.out), "/state", "Succeeded");
    assert_at(reply_of(sent.out), "/text", big);
    cr_assert_eq(occurrences(curl(text("%s/a", tasks), text("%s/a", tasks)).out, "completed:a"), 2);

    assert_contains(curl("-d", quoted("{'id': 'w', 'kind': 'wait', 'text': 'x'}"), tasks).out, "Running");
    assert_exit(curl("-m", "0.2", "-H", "Prefer: wait=60", text("%s/w", tasks)), 28);

    cr_assert_not(contains(converse(daemon, "GET /healthz HTTP/1.1\r\n\r\n"), "HTTP"));
    cr_assert_neq(curl("--tls-max", "1.1", tasks).status, 0);
}

STORY(http, a_key_that_cannot_be_used_stops_the_start)
{
    struct daemon *daemon = prepare_https();

    scratch_file("key", "not a key");
    struct outcome start = taskwell("start", "--config", daemon->config);
    assert_exit(start, 1);
    assert_contains(start.err, "tls_key");
}
