#include "settings/urls.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "catalog/template.h"
#include "settings/secret_url.h"
#include "settings/templates.h"

bool host_is_loopback(struct span host)
{
    const char *dot = memrchr(host.at, '.', host.size);
    struct span last = dot ? span_after(host, (size_t)(dot + 1 - host.at)) : host;
    struct address address;

    if (address_parse(host, &address))
        return address_is_loopback(&address);
    return last.size == strlen("localhost") && strncasecmp(last.at, "localhost", last.size) == 0;
}

static bool check_clear_query(const char *url, struct problem *problem)
{
    for (const char *at = strchr(url, '?'); at != NULL; at = strchr(at + 1, '&')) {
        struct span name = { at + 1, strcspn(at + 1, "=&") };

        if (name.at[name.size] == '=' && !templates_check_clear_value(name, name.at + name.size + 1, problem))
            return false;
    }
    return true;
}

char *url_host(const char *url)
{
    CURLU *parsed = memory_require(curl_url());
    char *host = NULL;

    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, CURLUPART_HOST, &host, 0);
    curl_url_cleanup(parsed);
    return host;
}

bool url_is_plain(const char *url)
{
    return strncasecmp(url, "http://", strlen("http://")) == 0;
}

static struct span authority_of(const char *url)
{
    const char *authority = strstr(url, "//") + 2;

    return (struct span){ authority, strcspn(authority, "/?#") };
}

static bool has_login(const char *url)
{
    return memchr(authority_of(url).at, '@', authority_of(url).size) != NULL;
}

static bool check_host(const char *url, bool *loopback, struct problem *problem)
{
    struct span authority = authority_of(url);
    const char *login_end = memrchr(authority.at, '@', authority.size);
    size_t host_at = login_end ? (size_t)(login_end - authority.at) : 0;

    if (memchr(authority.at, '{', authority.size) != NULL)
        return problem_say(problem, "a placeholder cannot stand in the host");
    for (size_t i = 0; i < authority.size; i++) {
        if (!isascii(authority.at[i]) ||
            (authority.at[i] == '%' && i >= host_at && hex_byte(authority.at + i + 1) > 0x7f)) {
            problem_say(problem, "the host's name is not ASCII");
            return problem_hint(problem, "Write it in its xn-- form.");
        }
    }

    char *host = authority.size > 0 ? url_host(url) : NULL;
    if (host == NULL)
        return problem_say(problem, "not a valid URL");
    *loopback = host_is_loopback(span_of(host));
    curl_free(host);
    return true;
}

static bool check_proxy(const char *url, bool in_clear, bool *loopback, struct problem *problem)
{
    if (!url_is_plain(url))
        return problem_say(problem, "a proxy's URL must begin with http://");
    if (in_clear && has_login(url))
        return templates_refuse_credential(problem);

    const char *path = authority_of(url).at + authority_of(url).size;
    if (*path != '\0' && strcmp(path, "/") != 0)
        return problem_say(problem, "a proxy's URL has nothing after its host and port");
    return check_host(url, loopback, problem);
}

static bool check_parts(const char *url, struct problem *problem)
{
    if (!url_is_plain(url) && strncasecmp(url, "https://", strlen("https://")) != 0)
        return problem_say(problem, "a URL must begin with https:// or http://");
    if (has_login(url)) {
        problem_say(problem, "a URL cannot hold a user or a password");
        return problem_hint(problem, "Set basic_user and basic_password instead.");
    }
    return strchr(url, '#') == NULL ||
           problem_say(problem, "what follows \"#\" in a URL would never be sent");
}

bool url_check_form(const char *url, struct problem *problem)
{
    bool loopback;

    return check_parts(url, problem) && check_host(url, &loopback, problem);
}

static bool check_url(struct supplier *supplier, const char *url, bool in_clear, bool leaves_by_proxy,
                      struct problem *problem)
{
    bool loopback = false;

    if (!check_parts(url, problem) || !templates_check(supplier, url, in_clear, problem) ||
        (in_clear && !check_clear_query(url, problem)) || !check_host(url, &loopback, problem))
        return false;

    loopback &= !leaves_by_proxy;
    supplier->loopback &= loopback;
    if (loopback || !url_is_plain(url) || supplier->allow_plain_http)
        return true;
    problem_say(problem, "plain HTTP is for loopback only%s",
                leaves_by_proxy ? ", and the proxy is not" : "");
    return problem_hint(problem, "Use https://, or set allow_plain_http = yes on a network that you trust.");
}

static bool has_placeholder(const char *url)
{
    struct span rest = span_of(url), name;

    template_cut(&rest, &name);
    return name.at != NULL;
}

bool urls_check(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    const char *const names[] = { "url", "query_url", "precheck_url", "oauth_token_url" };
    const char *const urls[] = { supplier->url, supplier->query_url, supplier->precheck_url,
                                 supplier->oauth_token_url };
    bool proxy_is_local = true;

    if (supplier->proxy != NULL) {
        if (!check_proxy(supplier->proxy, !section_hides(section, "proxy"), &proxy_is_local, problem))
            return section_blame_value(section, "proxy", problem);
        secret_url_add_login(&supplier->secret_url_parts, supplier->proxy);
    }
    if (supplier->oauth_token_url != NULL && has_placeholder(supplier->oauth_token_url))
        return refuse(section, "oauth_token_url", problem,
                      "oauth_token_url cannot have a placeholder, since all tasks share one token");

    supplier->loopback = true;
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        if (urls[i] == NULL)
            continue;

        bool in_clear = !section_hides(section, names[i]);
        if (!check_url(supplier, urls[i], in_clear, !proxy_is_local, problem))
            return section_blame_value(section, names[i], problem);
        if (!in_clear)
            secret_url_add_parts(&supplier->secret_url_parts, urls[i]);
    }
    return true;
}
