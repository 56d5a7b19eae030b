#include "master/cli/remote.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/version.h"
#include "master/cli/report.h"

#define CONNECT_TIMEOUT (5 * SECOND)
#define REPLY_TIMEOUT MINUTE
#define SHORTEST_PAUSE (50 * MILLISECOND)
#define LONGEST_PAUSE SECOND

/* A listed task stands in an array in an object. */
enum { REPLY_WRAPPERS = 2 };

struct remote {
    const struct cli_options *options;
    CURLM *multi;
    bool answered;
    _Atomic bool interrupted;
};

/* One try at an errand. */
struct transfer {
    struct errand *errand;
    CURL *curl;
    struct curl_slist *headers;
    int sends;
    CURLcode result;
    char error[CURL_ERROR_SIZE];
};

static void add_escaped(struct buffer *out, struct span text)
{
    char *escaped = memory_require(curl_easy_escape(NULL, text.size ? text.at : "", (int)text.size));

    buffer_add_string(out, escaped);
    curl_free(escaped);
}

static void add_query(struct buffer *url, const char *name, struct span value)
{
    buffer_printf(url, "%c%s=", strchr(url->bytes, '?') ? '&' : '?', name);
    add_escaped(url, value);
}

void errand_about_one_of(struct errand *errand, const char *collection, const char *name, const char *suffix)
{
    buffer_printf(&errand->path, "/%s/", collection);
    add_escaped(&errand->path, span_of(name));
    buffer_add_string(&errand->path, suffix);
}

void errand_about(struct errand *errand, const char *id, const char *suffix)
{
    errand_about_one_of(errand, "tasks", id, suffix);
}

void errand_add_query(struct errand *errand, const char *name, struct span value)
{
    add_query(&errand->path, name, value);
}

void errand_add_pair(struct errand *errand, const char *name, struct span key, struct span value)
{
    add_query(&errand->path, name, key);
    buffer_add_char(&errand->path, ':');
    add_escaped(&errand->path, value);
}

static void forget_reply(struct errand *errand)
{
    free(errand->reply);
    free(errand->refusal);
    free(errand->code);
    free(errand->hint);
    errand->reply = errand->refusal = NULL;
    errand->code = errand->hint = NULL;
    buffer_free(&errand->bytes);
}

void errand_free(struct errand *errand)
{
    forget_reply(errand);
    buffer_free(&errand->path);
    *errand = (struct errand){ 0 };
}

struct remote *remote_new(const struct cli_options *options)
{
    struct remote *remote = memory_new(1, sizeof *remote);

    curl_global_init(CURL_GLOBAL_DEFAULT);
    remote->options = options;
    remote->multi = memory_require(curl_multi_init());
    curl_multi_setopt(remote->multi, CURLMOPT_MAXCONNECTS, (long)REMOTE_AT_ONCE);
    return remote;
}

void remote_free(struct remote *remote)
{
    curl_multi_cleanup(remote->multi);
    curl_global_cleanup();
    free(remote);
}

static size_t on_bytes(const char *bytes, size_t size, size_t count, void *arg)
{
    buffer_add(arg, bytes, size * count);
    return size * count;
}

/* libcurl sends a request again by itself when a reused connection dies. Whether to is our decision. */
static int on_connected(void *arg, char *peer, char *local, int peer_port, int local_port)
{
    struct transfer *transfer = arg;

    (void)peer, (void)local, (void)peer_port, (void)local_port;
    return transfer->sends++ == 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

/* Takes the line. */
static void add_header(struct transfer *transfer, char *line)
{
    transfer->headers = memory_require(curl_slist_append(transfer->headers, line));
    free(line);
}

static void set_headers(struct transfer *transfer)
{
    const char *token = getenv("TASK_TOKEN");
    usec wait = transfer->errand->wait;

    add_header(transfer, string_copy("Content-Type: application/json"));
    add_header(transfer, string_copy("Expect:"));
    if (token != NULL && token[0] != '\0')
        add_header(transfer, string_format("Authorization: Bearer %.*s", (int)strcspn(token, "\r\n"), token));
    if (wait > 0)
        add_header(transfer, string_format("Prefer: wait=%d", (int)((wait + SECOND - 1) / SECOND)));
    curl_easy_setopt(transfer->curl, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_url(struct transfer *transfer, const struct cli_options *options)
{
    const char *tenant = transfer->errand->tenant ? transfer->errand->tenant : options->value[FLAG_TENANT];
    struct buffer url = { 0 };

    buffer_add_string(&url, options->value[FLAG_URL]);
    if (url.bytes[url.size - 1] == '/')
        buffer_truncate(&url, url.size - 1);
    buffer_add_span(&url, buffer_span(&transfer->errand->path));
    if (tenant != NULL)
        add_query(&url, "tenant", span_of(tenant));
    curl_easy_setopt(transfer->curl, CURLOPT_URL, url.bytes);
    buffer_free(&url);
}

static void start(struct remote *remote, struct transfer *transfer, struct errand *errand)
{
    CURL *curl = memory_require(curl_easy_init());

    *transfer = (struct transfer){ .errand = errand, .curl = curl, .result = CURLE_RECV_ERROR };
    forget_reply(errand);
    set_url(transfer, remote->options);
    set_headers(transfer);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "taskwell/" TASKWELL_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)(CONNECT_TIMEOUT / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)((errand->wait + REPLY_TIMEOUT) / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    if (remote->options->value[FLAG_CA_FILE] != NULL)
        curl_easy_setopt(curl, CURLOPT_CAINFO, remote->options->value[FLAG_CA_FILE]);
    if (errand->body.at != NULL) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)errand->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, errand->body.at);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, errand->method);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &errand->bytes);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->error);
    curl_easy_setopt(curl, CURLOPT_PRIVATE, transfer);
    curl_multi_add_handle(remote->multi, curl);
}

void remote_set_interrupted(struct remote *remote, bool interrupted)
{
    remote->interrupted = interrupted;
    if (interrupted)
        curl_multi_wakeup(remote->multi);
}

static void run_transfers(const struct remote *remote)
{
    CURLM *multi = remote->multi;
    int running = 0, left = 0;

    while (curl_multi_perform(multi, &running) == CURLM_OK && running > 0 && !remote->interrupted)
        curl_multi_poll(multi, NULL, 0, 1000, NULL);
    for (const CURLMsg *done; (done = curl_multi_info_read(multi, &left)) != NULL;) {
        char *transfer = NULL;
        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &transfer);
        ((struct transfer *)transfer)->result = done->data.result;
    }
}

static void read_failure(const struct transfer *transfer, const char *url)
{
    struct errand *errand = transfer->errand;
    const char *cause = transfer->error[0] ? transfer->error : curl_easy_strerror(transfer->result);

    errand->doubtful |= transfer->sends > 0;
    problem_set(&errand->problem, 503, "unreachable", "no answer from \"%s\": %s", url,
                transfer->sends > 1 ? "the connection broke" : cause);
    if (transfer->result == CURLE_PEER_FAILED_VERIFICATION)
        problem_hint(&errand->problem, "Name the certificate to trust with --ca-file or TASK_CA_FILE.");
    else if (!errand->doubtful)
        problem_hint(&errand->problem, "Start the daemon with `taskwell start`, or set TASK_URL.");
}

/* Only a refusal proves it. A proxy that garbles a 200, times out or fails has passed the request on. */
static bool had_no_effect(const struct errand *errand)
{
    static const char *const busy[] = { "at_capacity", "queue_full", "overloaded", "store_unavailable",
                                        "stopping" };

    for (size_t i = 0; i < COUNT_OF(busy); i++)
        if (span_is(span_of(errand->code), busy[i]))
            return true;
    return errand->status >= 300 && errand->status < 500 && errand->status != 408;
}

static void read_reply(struct errand *errand, const char *url)
{
    struct problem *problem = &errand->problem;
    struct json *root = json_parse_wrapped(
        buffer_span(&errand->bytes), errand->levels ? errand->levels : SHOWN_LEVELS, REPLY_WRAPPERS, problem);

    if (root != NULL && errand->status / 100 == 2) {
        errand->reply = root;
        return;
    }
    char *detail = json_text(json_member(root, "detail"));
    errand->code = json_text(json_member(root, "code"));
    errand->hint = json_text(json_member(root, "hint"));
    if (errand->code != NULL && detail != NULL) {
        problem_set(problem, errand->status, errand->code, "%s", detail);
        problem_hint(problem, errand->status == 401 ? "Put a tenant's token in TASK_TOKEN." : errand->hint);
    } else if (errand->status == 413) {
        problem_set(problem, 413, "too_large", "the request is too large for \"%s\"", url);
        problem_hint(problem, "A proxy in front of the daemon must let 16 MiB through.");
    } else {
        problem_set(problem, 502, "unreachable", "\"%s\" answered with status %d, but not as taskwell does",
                    url, errand->status);
    }
    errand->doubtful |= !had_no_effect(errand);
    errand->refusal = root;
    free(detail);
}

/* Returns whether another try is both safe and worth it. */
static bool finish(struct remote *remote, struct transfer *transfer)
{
    struct errand *errand = transfer->errand;
    const char *url = remote->options->value[FLAG_URL];
    long status = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    errand->status = (int)status;
    if (transfer->result == CURLE_OK) {
        read_reply(errand, url);
        remote->answered |= errand->reply != NULL || errand->code != NULL;
    } else {
        read_failure(transfer, url);
    }
    curl_multi_remove_handle(remote->multi, transfer->curl);
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    return errand->reply == NULL && errand->problem.status >= 500 && remote->answered &&
           !(errand->once && errand->doubtful);
}

bool remote_pause(const struct remote *remote, usec since)
{
    usec spent = clock_monotonic() - since;
    usec pause = spent < LONGEST_PAUSE ? SHORTEST_PAUSE + spent : LONGEST_PAUSE;

    if (spent + pause > remote->options->retry_for)
        return false;
    usleep((useconds_t)pause);
    return true;
}

void remote_run_all(struct remote *remote, struct errand *errands, size_t count)
{
    struct transfer transfers[REMOTE_AT_ONCE];
    struct errand *due[REMOTE_AT_ONCE];
    usec refused_at = 0;
    bool told = false;

    for (size_t i = 0; i < count; i++)
        due[i] = &errands[i];
    do {
        size_t started = count;

        for (size_t i = 0; i < started; i++)
            start(remote, &transfers[i], due[i]);
        run_transfers(remote);
        count = 0;
        for (size_t i = 0; i < started; i++)
            if (finish(remote, &transfers[i]))
                due[count++] = transfers[i].errand;

        if (refused_at == 0)
            refused_at = clock_monotonic();
        if (count > 0 && !told && clock_monotonic() - refused_at > SECOND) {
            report("%s; trying again", due[0]->problem.detail);
            told = true;
        }
    } while (count > 0 && remote_pause(remote, refused_at));
}

void remote_run(struct remote *remote, struct errand *errand)
{
    remote_run_all(remote, errand, 1);
}
