#include "api/access.h"

#include <string.h>
#include <strings.h>

static bool names_loopback(const char *host)
{
    const char *bracket = host[0] == '[' ? strchr(host, ']') : NULL;
    size_t size = bracket ? (size_t)(bracket - host) + 1 : strcspn(host, ":");
    const char *port = host + size;

    return (*port == '\0' || (*port == ':' && port[1 + strspn(port + 1, "0123456789")] == '\0')) &&
           host_is_loopback((struct span){ host, size });
}

static bool is_same_site(const struct settings *settings, const char *host, const char *origin)
{
    const char *scheme = settings->server.tls_cert ? "https://" : "http://";

    return host != NULL && strncasecmp(origin, scheme, strlen(scheme)) == 0 &&
           strcasecmp(origin + strlen(scheme), host) == 0;
}

bool access_check_site(const struct settings *settings, const char *host, const char *origin,
                       struct problem *problem)
{
    if (!settings->catalog.open)
        return true;
    if (host != NULL && !names_loopback(host))
        problem_set(problem, 403, "not_allowed", "host \"%.100s\" is not a loopback name", host);
    else if (origin != NULL && !is_same_site(settings, host, origin))
        problem_set(problem, 403, "not_allowed", "origin \"%.100s\" is another site", origin);
    else
        return true;
    return problem_hint(problem, "To serve other hosts and sites, configure a tenant with a token.");
}

struct span access_bearer_token(const char *authorization)
{
    static const char scheme[] = "Bearer ";

    if (authorization == NULL || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return (struct span){ 0 };
    return span_trim(span_of(authorization + strlen(scheme)));
}

bool access_is_token(const char *token, struct span given)
{
    size_t size = strlen(token), at = 0;
    volatile size_t difference = size ^ given.size;

    for (size_t i = 0; i < given.size; i++) {
        difference |= (unsigned char)(token[at] ^ given.at[i]);
        at += at < size;
    }
    return difference == 0 && size > 0;
}

const struct tenant *access_caller(const struct settings *settings, const char *authorization,
                                   struct problem *problem)
{
    struct span given = access_bearer_token(authorization);
    const struct tenant *caller = NULL;

    if (settings->catalog.open)
        return &settings->catalog.tenants[0];
    if (given.size == 0) {
        problem_set(problem, 401, "unauthorized", "the request has no bearer token");
        problem_hint(problem, "Send the header \"Authorization: Bearer TOKEN\".");
        return NULL;
    }

    size_t matches = 0;
    for (size_t i = 0; i < settings->catalog.tenant_count; i++) {
        if (access_is_token(secret_value(settings->catalog.tenants[i].token), given)) {
            caller = &settings->catalog.tenants[i];
            matches++;
        }
    }
    /* Token files can change, so two tenants may come to share one. It then proves neither. */
    if (matches == 1)
        return caller;
    problem_set(problem, 401, "unauthorized", "the bearer token belongs to %s",
                matches == 0 ? "no tenant" : "several tenants");
    return NULL;
}

bool access_is_admin(const struct settings *settings, const struct tenant *caller)
{
    return settings->catalog.open || caller->admin;
}

const char *access_subject(const struct settings *settings, const struct tenant *caller, const char *named,
                           bool may_be_removed, struct problem *problem)
{
    if (named == NULL || strcmp(named, caller->name) == 0)
        return caller->name;
    if (!access_is_admin(settings, caller))
        problem_set(problem, 403, "not_allowed", "tenant \"%s\" is no admin, and cannot act for another",
                    caller->name);
    else if (!may_be_removed && catalog_tenant(&settings->catalog, named) == NULL)
        problem_set(problem, 400, "invalid_request", "tenant \"%.100s\" is not configured", named);
    else
        return named;
    return NULL;
}
