/* api/files.c - the console and the API description, which the build has put into the program. */
#include <string.h>

#include "api/routes.h"
#include "base/embedded.h"
#include "base/memory.h"

#define CONSOLE "worker/console/"

/* Scripts and styles come only from our own files, so a task's text can never run as either. */
static const char file_headers[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-cache\r\n";

static const char *type_of(const char *name)
{
    static const char *const types[][2] = {
        { ".html", "text/html; charset=utf-8" },
        { ".css", "text/css; charset=utf-8" },
        { ".js", "text/javascript; charset=utf-8" },
        { ".svg", "image/svg+xml" },
        { ".json", HTTP_JSON },
    };
    const char *ending = strrchr(name, '.');

    for (size_t i = 0; ending != NULL && i < COUNT_OF(types); i++)
        if (strcmp(ending, types[i][0]) == 0)
            return types[i][1];
    return "application/octet-stream";
}

static void serve(struct exchange *exchange, const char *folder, struct span name)
{
    struct problem problem;

    for (const struct embedded *file = embedded_files; file->path != NULL; file++) {
        if (string_after(file->path, folder) != NULL && span_is(name, file->path + strlen(folder))) {
            buffer_add_string(exchange_headers(exchange), file_headers);
            buffer_add_span(exchange_body(exchange), file->content);
            exchange_reply(exchange, 200, type_of(file->path));
            return;
        }
    }
    problem_set(&problem, 404, "not_found", "there is no file \"%.100s\"", name.at);
    exchange_refuse(exchange, &problem);
}

void handle_openapi(struct exchange *exchange, const struct arguments *arguments)
{
    (void)arguments;
    serve(exchange, "worker/api/", span_of("openapi.json"));
}

/* Else a browser learns of each module only from the one that imports it, a round trip later. */
static void announce_modules(struct buffer *headers)
{
    const char *before = "Link: ";

    for (const struct embedded *file = embedded_files; file->path != NULL; file++) {
        const char *name = string_after(file->path, CONSOLE);

        if (name != NULL && span_is(span_of(strrchr(name, '.')), ".js")) {
            buffer_printf(headers, "%s<console/%s>;rel=modulepreload", before, name);
            before = ",";
        }
    }
    buffer_add_string(headers, "\r\n");
}

void handle_console(struct exchange *exchange, const struct arguments *arguments)
{
    bool is_page = arguments->segment.size == 0;

    if (is_page)
        announce_modules(exchange_headers(exchange));
    serve(exchange, CONSOLE, is_page ? span_of("index.html") : arguments->segment);
}
