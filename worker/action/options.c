#include "action/options.h"

#include <strings.h>

#include "action/transfers.h"

/* Always a tunnel: else the proxy's own 502 would be doubt, and it could repeat a request by itself. */
static void fit_proxy(CURL *handle, const char *proxy)
{
    SET(handle, CURLOPT_PROXY, proxy ? proxy : "");
    if (proxy == NULL)
        return;
    SET(handle, CURLOPT_NOPROXY, ""); /* Else the variable no_proxy could send calls around it. */
    SET(handle, CURLOPT_PROXYPORT, 80L);
    SET(handle, CURLOPT_HTTPPROXYTUNNEL, 1L);
    SET(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

/* The way out for a supplier whose Content-Encoding names something else, such as a character set. */
static bool wants_no_decoding(const struct supplier *supplier)
{
    for (size_t i = 0; i < supplier->header_count; i++) {
        const struct header *header = &supplier->headers[i];

        if (strcasecmp(header->name, "Accept-Encoding") == 0)
            return header->text != NULL && strcasecmp(header->text, "identity") == 0;
    }
    return false;
}

void options_fit(CURL *handle, const struct supplier *supplier)
{
    SET(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    SET(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* HTTP/2 has resends of its own. */
    SET(handle, CURLOPT_PATH_AS_IS, 1L);
    SET(handle, CURLOPT_NOSIGNAL, 1L);
    SET(handle, CURLOPT_MAXAGE_CONN, (long)MAX_IDLE_SECONDS);
    SET(handle, CURLOPT_DNS_CACHE_TIMEOUT, -1L); /* Else each call walks the cache, which we fill. */
    SET(handle, CURLOPT_ACCEPT_ENCODING, wants_no_decoding(supplier) ? NULL : "gzip");
    fit_proxy(handle, supplier->proxy);

    SET(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    SET(handle, CURLOPT_CAPATH, NULL); /* With a folder, each connection reads all the CAs again. */
    if (supplier->ca_file != NULL)
        SET(handle, CURLOPT_CAINFO, supplier->ca_file);
    SET(handle, CURLOPT_SSLCERT, supplier->client_cert);
    SET(handle, CURLOPT_SSLKEY, supplier->client_key);
    SET(handle, CURLOPT_KEYPASSWD, ""); /* Else OpenSSL asks the terminal about a locked key. */
}
