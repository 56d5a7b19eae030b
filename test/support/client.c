#include "test/support/client.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "test/support/stage.h"

/* Where the value of that header starts, or NULL. */
static const char *find_header(const char *lines, const char *name)
{
    size_t size = strlen(name);

    for (const char *line = lines; line != NULL; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncasecmp(line, name, size) == 0 && line[size] == ':')
            return line + size + 1 + strspn(line + size + 1, " ");
    }
    return NULL;
}

const char *header_of(const struct reply *reply, const char *name)
{
    const char *value = find_header(reply->head, name);

    return value ? text("%.*s", (int)strcspn(value, "\r\n"), value) : NULL;
}

static int peer_port(int socket)
{
    struct sockaddr_in address = { 0 };

    getpeername(socket, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
    return ntohs(address.sin_port);
}

void http_write(int socket, struct request request)
{
    const char *method = request.method ? request.method : request.body ? "POST" : "GET";
    struct span body = request.size ? (struct span){ request.body, request.size } : span_of(request.body);
    struct buffer out = { 0 };

    buffer_printf(&out, "%s %s HTTP/1.1\r\n", method, request.path);
    if (find_header(request.headers, "Host") == NULL)
        buffer_printf(&out, "Host: 127.0.0.1:%d\r\n", peer_port(socket));
    if (request.token != NULL && find_header(request.headers, "Authorization") == NULL)
        buffer_printf(&out, "Authorization: Bearer %s\r\n", request.token);
    for (const char *line = request.headers; line != NULL && *line != '\0'; line += strspn(line, "\r\n")) {
        int size = (int)strcspn(line, "\r\n");

        buffer_printf(&out, "%.*s\r\n", size, line);
        line += size;
    }
    if (request.body != NULL || same(method, "POST"))
        buffer_printf(&out, "Content-Length: %zu\r\n", body.size);
    buffer_add_string(&out, "\r\n");
    buffer_add_span(&out, body);
    socket_send(socket, keep(out.bytes), out.size);
}

/* Takes no byte past the head, so that a pipelined reply stays in the socket. */
struct reply *http_read_head(int socket)
{
    struct reply *reply = keep(memory_new(1, sizeof *reply));
    struct buffer head = { 0 };
    const char *end = NULL;
    char piece[2048];

    for (size_t size; end == NULL && (size = socket_receive(socket, piece, sizeof piece, MSG_PEEK)) > 0;) {
        size_t before = head.size;

        buffer_add(&head, piece, size);
        if ((end = strstr(head.bytes, "\r\n\r\n")) != NULL)
            buffer_truncate(&head, (size_t)(end + 4 - head.bytes));
        socket_receive(socket, piece, head.size - before, MSG_WAITALL);
    }
    *reply = (struct reply){ .head = keep(buffer_take(&head)), .body = "" };
    if (end != NULL)
        reply->status = (int)strtol(reply->head + strcspn(reply->head, " "), NULL, 10);
    return reply;
}

static void parse_body(struct reply *reply)
{
    struct problem problem;

    reply->json = keep(json_parse((struct span){ reply->body, reply->size }, JSON_MAX_DEPTH, &problem));
}

struct reply *http_read(int socket)
{
    struct reply *reply = http_read_head(socket);
    const char *length = header_of(reply, "Content-Length");

    if (reply->status < 200 || reply->status == 204 || reply->status == 304)
        return reply;
    if (length == NULL) {
        reply->body = socket_drain(socket);
        reply->size = strlen(reply->body);
    } else {
        size_t promised = strtoul(length, NULL, 10), size;
        char *body = keep(memory_new(promised + 1, 1));

        while (reply->size < promised &&
               (size = socket_receive(socket, body + reply->size, promised - reply->size, 0)) > 0)
            reply->size += size;
        reply->body = body;
        if (reply->size < promised)
            reply->status = 0;
    }
    parse_body(reply);
    return reply;
}

struct reply *http_exchange(int socket, struct request request)
{
    http_write(socket, request);
    return same(request.method, "HEAD") ? http_read_head(socket) : http_read(socket);
}

int http_open(const struct daemon *daemon, struct request request)
{
    int socket = socket_to(daemon->port);

    if (request.token == NULL)
        request.token = daemon->token;
    http_write(socket, request);
    return socket;
}

struct reply *http_finish(int socket)
{
    struct reply *reply = http_read(socket);

    close(socket);
    return reply;
}

struct reply *get(const struct daemon *daemon, const char *format, ...)
{
    return http(daemon, .path = FORMATTED(format));
}

struct reply *post(const struct daemon *daemon, const char *path, const char *body)
{
    return http(daemon, .method = "POST", .path = path, .body = quoted(body));
}

struct reply *reply_of(const char *json)
{
    struct reply *reply = keep(memory_new(1, sizeof *reply));

    *reply = (struct reply){ .head = "", .body = json, .size = strlen(json) };
    parse_body(reply);
    return reply;
}

const char *at(const struct reply *reply, const char *pointer)
{
    const struct json *value = json_pointer(reply->json, pointer);
    struct buffer decoded = { 0 };

    if (value == NULL)
        return ABSENT;
    if (value->type != JSON_STRING)
        return keep(span_copy(value->raw));
    json_decode(&decoded, value->raw);
    return keep(buffer_take(&decoded));
}

int64_t number_at(const struct reply *reply, const char *pointer)
{
    int64_t number = 0;

    require(json_integer(json_pointer(reply->json, pointer), &number), "%s is no whole number in: %d %.2000s",
            pointer, reply->status, reply->body);
    return number;
}

int count_at(const struct reply *reply, const char *pointer)
{
    const struct json *parent = json_pointer(reply->json, pointer);
    int count = 0;

    JSON_EACH (child, parent)
        count++;
    return count;
}
