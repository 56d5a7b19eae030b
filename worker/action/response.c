#include "action/response.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "action/retry_after.h"

#if !CURL_AT_LEAST_VERSION(8, 6, 0) /* the libcurl that runs may be later than its headers */
#define CURLE_TOO_LARGE 100
#endif

enum {
    MAX_HEAD_SIZE = 1 << 17,
    MAX_BODY_SIZE = 1 << 20,
    MAX_RETRY_AFTERS = 16, /* libcurl walks the whole head for each */
};

static bool is_word(struct span text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.at, word, text.size) == 0;
}

static unsigned codings_in(struct span line)
{
    struct span name = span_cut(&line, ':');
    unsigned codings = 0;

    if (!is_word(name, "Content-Encoding") && !is_word(name, "Transfer-Encoding"))
        return 0;
    while (line.at != NULL) {
        struct span coding = span_trim(span_cut(&line, ','));

        codings += coding.size > 0 && !is_word(coding, "chunked") && !is_word(coding, "identity");
    }
    return codings;
}

bool response_add_head_line(struct response *response, CURL *transfer, struct span line)
{
    if (response->status < 200) { /* A 1xx is followed by another status line. */
        long status = 0;

        curl_easy_getinfo(transfer, CURLINFO_RESPONSE_CODE, &status);
        response->status = (int)status;
    }
    if (line.at[0] == '\r' || line.at[0] == '\n')
        response->head_ended = response->status >= 200;
    response->head_size += line.size;
    response->codings += codings_in(line);

    /* Only the last layer's output can be counted. One before it could swell for hours and yield nothing. */
    response->too_large = response->head_size > MAX_HEAD_SIZE || response->codings > 1;
    return !response->too_large;
}

bool response_add_body(struct response *response, struct span bytes)
{
    response->too_large = response->body.size + bytes.size > MAX_BODY_SIZE;
    if (!response->too_large)
        buffer_add_span(&response->body, bytes);
    return !response->too_large;
}

enum ending response_ending(const struct response *response, CURLcode result)
{
    /* libcurl takes a reply that breaks off within its head for a whole one. */
    if (result == CURLE_OK && response->head_ended)
        return ENDING_COMPLETE;
    if (result == CURLE_OPERATION_TIMEDOUT)
        return ENDING_TIMED_OUT;
    /* An endless header ends with one of these results, by libcurl's version. */
    if (response->too_large || result == CURLE_TOO_LARGE || result == CURLE_OUT_OF_MEMORY)
        return ENDING_TOO_LARGE;
    if (response->head_size > 0 || result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY)
        return ENDING_TRUNCATED;
    return ENDING_DISCONNECTED;
}

/* NULL if there are not that many. */
static const char *header_value(CURL *transfer, const char *name, size_t index)
{
    struct curl_header *header = NULL;

    return curl_easy_header(transfer, name, index, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                           : NULL;
}

usec response_retry_after(const struct response *response, CURL *transfer)
{
    /* Some gateways put the header on every reply. On a success it holds nothing back. */
    if (response->status < 300 && response->status != 202)
        return 0;

    char *date = string_copy(header_value(transfer, "Date", 0));
    usec longest = 0;

    for (size_t i = 0; i < MAX_RETRY_AFTERS; i++) {
        const char *value = header_value(transfer, "Retry-After", i);

        if (value == NULL)
            break;

        usec wait = retry_after_parse(value, date, clock_wall());
        longest = MAX(wait, longest);
    }
    free(date);
    return longest;
}

char *response_location(const struct response *response, CURL *transfer)
{
    return response->status / 100 == 3 ? string_copy(header_value(transfer, "Location", 0)) : NULL;
}

void response_note_refused_tunnel(struct response *response, CURL *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer, CURLINFO_HTTP_CONNECTCODE, &status);
    if (status >= 300)
        buffer_printf(&response->body, "the proxy refused the tunnel with status %ld", status);
}
