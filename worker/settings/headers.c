#include "settings/headers.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "settings/templates.h"
#include "settings/value.h"

static bool check_name(const struct supplier *supplier, const char *name, struct problem *problem)
{
    static const char *const ours[] = { "Connection",
                                        "Content-Length",
                                        "Content-Type",
                                        "Expect",
                                        "Host",
                                        "TE",
                                        "Trailer",
                                        "Transfer-Encoding",
                                        "Upgrade",
                                        "webhook-id",
                                        "webhook-signature",
                                        "webhook-timestamp" };

    if (!name_is_safe(name, "!#$%&'*+^`|~"))
        return problem_say(problem, "not a valid name for a header");
    for (size_t i = 0; i < COUNT_OF(ours); i++) {
        if (strcasecmp(name, ours[i]) == 0) {
            problem_say(problem, "taskwell decides this header itself");
            return problem_hint(problem,
                                strcasecmp(name, "Content-Type") ? NULL : "Set content_type instead.");
        }
    }
    if (strcasecmp(name, "Authorization") == 0 && (supplier->basic_user || supplier->oauth_token_url))
        return problem_say(problem, "%s already decides this header",
                           supplier->basic_user ? "basic_user" : "oauth_token_url");
    return !supplier_sets_header(supplier, name) || problem_say(problem, "this header was already given");
}

bool headers_check_name(const struct supplier *supplier, const char *name, struct problem *problem)
{
    if (!check_name(supplier, name, problem))
        return false;
    if (supplier->key_header == NULL || strcasecmp(name, supplier->key_header) != 0)
        return true;
    problem_say(problem, "taskwell decides this header itself");
    return problem_hint(problem, "It carries the key. Set key_header to another name, or to nothing.");
}

static bool read_header(struct supplier *supplier, const struct assignment *assignment,
                        struct problem *problem)
{
    const char *name = assignment->name + strlen(HEADER_PREFIX);
    const char *value = assignment->value;

    if (!headers_check_name(supplier, name, problem))
        return false;

    struct header *header = supplier_add_header(supplier, string_copy(name));
    if (secret_is_reference(value))
        return (header->secret = value_open_secret(value, assignment->folder, problem)) != NULL;
    if (*value == '\0')
        return problem_say(problem, "a value is required");
    if (strncasecmp(value, "Bearer ", strlen("Bearer ")) == 0)
        return templates_refuse_credential(problem);
    header->text = string_copy(value);
    return templates_check_clear_value(span_of(name), value, problem) &&
           templates_check(supplier, value, true, problem);
}

static bool check_basic(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    if (supplier->basic_user == NULL)
        return supplier->basic_password == NULL ||
               refuse(section, "basic_password", problem, "basic_password needs a basic_user");
    if (strchr(supplier->basic_user, ':') != NULL)
        return refuse(section, "basic_user", problem, "basic_user cannot hold a colon");
    if (supplier->oauth_token_url != NULL)
        return refuse(section, "basic_user", problem, "basic_user and oauth_token_url cannot both be set");
    if (section_hides(section, "basic_user")) /* Some suppliers take their API key as the user. */
        words_add(&supplier->secret_url_parts.tokens, span_of(supplier->basic_user));
    return true;
}

static bool check_oauth(const struct supplier *supplier, const struct section *section,
                        struct problem *problem)
{
    const char *set = supplier->oauth_token_url       ? "oauth_token_url"
                      : supplier->oauth_client_id     ? "oauth_client_id"
                      : supplier->oauth_client_secret ? "oauth_client_secret"
                      : supplier->oauth_scope         ? "oauth_scope"
                                                      : NULL;

    return set == NULL ||
           (supplier->oauth_token_url && supplier->oauth_client_id && supplier->oauth_client_secret) ||
           refuse(section, set, problem,
                  "oauth_token_url, oauth_client_id and oauth_client_secret must be set together");
}

bool headers_read(struct supplier *supplier, const struct section *section, struct problem *problem)
{
    if (!check_basic(supplier, section, problem) || !check_oauth(supplier, section, problem))
        return false;
    if (supplier->key_header != NULL && !check_name(supplier, supplier->key_header, problem))
        return section_blame_value(section, "key_header", problem);
    for (const struct assignment *assignment = section->assignments;
         assignment < section->assignments + section->count; assignment++)
        if (string_after(assignment->name, HEADER_PREFIX) != NULL &&
            !read_header(supplier, assignment, problem))
            return section_blame_value(section, assignment->name, problem);
    return true;
}
