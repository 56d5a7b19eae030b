#include "test/support/stub.h"

#include <signal.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/stage.h"

void stub_restart(struct stub *stub)
{
    int probe;

    stub->pid =
        process_start(ARGS(built("taskwell-stub"), "--listen", text("127.0.0.1:%d", stub->port), "--ledger",
                           stub->ledger_file, stub->keeps_duplicates ? "--keep-duplicates" : NULL),
                      stub->log_file);
    for (struct polling polling = polling_begin(PATIENCE); (probe = socket_try(stub->port)) < 0;)
        require(process_is_alive(stub->pid) && polling_pause(&polling), "the stub did not start: %s",
                file_read(stub->log_file));
    close(probe);
}

static struct stub *start(bool keeps_duplicates)
{
    struct stub *stub = keep(memory_new(1, sizeof *stub));

    stub->port = free_port();
    stub->url = text("http://127.0.0.1:%d", stub->port);
    stub->supplier = text("url = %s/orders\nquery_url = %s/orders/by-key/{key}\n", stub->url, stub->url);
    stub->ledger_file = scratch(text("stub-%d.tsv", stub->port));
    stub->log_file = scratch(text("stub-%d.log", stub->port));
    stub->keeps_duplicates = keeps_duplicates;
    stub_restart(stub);
    return stub;
}

struct stub *stub_start(void)
{
    return start(false);
}

struct stub *stub_start_keeping_duplicates(void)
{
    return start(true);
}

void stub_kill(struct stub *stub)
{
    require(stub->pid > 0, "the stub is not running");
    kill(stub->pid, SIGKILL);
    process_wait(stub->pid);
    stub->pid = 0;
}

struct reply *stub_exchange(const struct stub *stub, struct request request)
{
    int socket = socket_to(stub->port);

    http_write(socket, request);
    return http_finish(socket);
}

static struct reply *control(const struct stub *stub, const char *path, const char *body)
{
    struct reply *reply = stub_http(stub, .path = path, .body = quoted(body));

    assert_status(reply, 200);
    return reply;
}

void stub_fault(const struct stub *stub, const char *mode, int count)
{
    control(stub, "/faults", text("{'mode': '%s', 'count': %d}", mode, count));
}

void stub_fault_with(const struct stub *stub, const char *mode, int count, const char *members)
{
    control(stub, "/faults", text("{'mode': '%s', 'count': %d, %s}", mode, count, members));
}

void stub_release(const struct stub *stub)
{
    control(stub, "/release", "");
}

struct reply *stub_ledger(const struct stub *stub)
{
    return control(stub, "/ledger", NULL);
}

struct reply *stub_requests(const struct stub *stub)
{
    return control(stub, "/requests", NULL);
}

int stub_held(const struct stub *stub)
{
    return (int)number_at(stub_requests(stub), "/held");
}

int stub_orders(const struct stub *stub, const char *order_id)
{
    const struct json *orders = json_member(stub_ledger(stub)->json, "orders");
    int count = 0;

    JSON_EACH (order, orders)
        count += order_id == NULL || json_is_text(json_member(order, "order_id"), order_id);
    return count;
}

int stub_count(const struct stub *stub, const char *method, const char *path)
{
    const struct json *requests = json_member(stub_requests(stub)->json, "requests");
    int count = 0;

    JSON_EACH (request, requests)
        count += json_is_text(json_member(request, "method"), method) &&
                 strncmp(keep(json_text(json_member(request, "path"))), path, strlen(path)) == 0;
    return count;
}
