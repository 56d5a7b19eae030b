#include "http/head.h"

#include <event2/util.h>
#include <time.h>

#include "base/json.h"
#include "base/memory.h"

static const char *phrase_of(int status)
{
    static const struct {
        int status;
        const char *phrase;
    } phrases[] = {
        { 200, "OK" },
        { 201, "Created" },
        { 202, "Accepted" },
        { 503, "Service Unavailable" },
        { 400, "Bad Request" },
        { 401, "Unauthorized" },
        { 403, "Forbidden" },
        { 404, "Not Found" },
        { 405, "Method Not Allowed" },
        { 408, "Request Timeout" },
        { 409, "Conflict" },
        { 413, "Content Too Large" },
    };

    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (phrases[i].status == status)
            return phrases[i].phrase;
    return "Error";
}

static const char *date_now(void)
{
    static char date[32];
    static time_t written_at;
    time_t now = time(NULL);

    if (now != written_at) {
        written_at = now;
        evutil_date_rfc1123(date, sizeof date, NULL);
    }
    return date;
}

/* Ends the line before it, and leaves its own open. */
static void add_header(struct buffer *out, const char *opening, const char *value)
{
    if (value != NULL) {
        buffer_add_string(out, opening);
        buffer_add_string(out, value);
    }
}

void head_write(struct buffer *out, const struct http_reply *reply, const char *connection)
{
    buffer_add_string(out, "HTTP/1.1 ");
    buffer_add_integer(out, reply->status);
    buffer_add_char(out, ' ');
    buffer_add_string(out, phrase_of(reply->status));
    add_header(out, "\r\nDate: ", date_now());
    add_header(out, "\r\nContent-Type: ", reply->type);
    buffer_add_string(out, "\r\nContent-Length: ");
    buffer_add_integer(out, (int64_t)reply->body.size);
    add_header(out, "\r\nX-Request-Id: ", reply->request_id);
    add_header(out, "\r\nConnection: ", connection);
    add_header(out, "\r\nRetry-After: ", reply->status == 503 ? "1" : NULL);
    add_header(out, "\r\nWWW-Authenticate: ", reply->status == 401 ? "Bearer" : NULL);
    add_header(out, "\r\n", reply->headers ? reply->headers : "");
    buffer_add_string(out, "\r\n");
}

void head_write_problem(struct buffer *out, const struct problem *problem)
{
    buffer_add_char(out, '{');
    json_put_integer(out, "status", problem->status);
    json_put_text(out, "title", phrase_of(problem->status));
    json_put_text(out, "code", problem->code);
    json_put_text(out, "detail", problem->detail);
    json_put_text(out, "hint", problem->hint);
    buffer_add_string(out, "}\n");
}

void head_write_refusal(struct buffer *out, const struct problem *problem)
{
    struct buffer body = { 0 };

    head_write_problem(&body, problem);
    struct http_reply reply = { .status = problem->status, .type = HTTP_PROBLEM, .body = buffer_span(&body) };
    head_write(out, &reply, "close");
    buffer_add_span(out, reply.body);
    buffer_free(&body);
}
