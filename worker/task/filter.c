#include "task/filter.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/memory.h"
#include "task/kind.h"
#include "task/permit.h"

static const struct {
    const char *kind, *word;
} targets[] = {
    { "deliver", "to" }, { "command", "command" }, { "job", "queue" }, { "webhook", "endpoint" }
};

const char *filter_target_word(const char *kind)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(kind, targets[i].kind) == 0)
            return targets[i].word;
    return NULL;
}

const char *filter_target_kind(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(word, targets[i].word) == 0)
            return targets[i].kind;
    return NULL;
}

static void add_lanes(struct buffer *out, const struct catalog *catalog, const char *tenant,
                      const struct kind *kind)
{
    const char *target;

    for (size_t i = 0; (target = kind_target(kind, catalog, i)) != NULL; i++) {
        if (!permit_lane(catalog, tenant, kind, target))
            continue;

        char *lane = string_format("%s/%s/%s", tenant, kind->name, target);
        if (out->bytes[out->size - 1] != '[')
            buffer_add_char(out, ',');
        json_add_string(out, span_of(lane));
        free(lane);
    }
}

/* The lanes of suppliers and commands that these settings can run. */
static void put_served(struct buffer *out, const struct catalog *catalog, const char *only_tenant)
{
    json_add_name(out, "served");
    buffer_add_char(out, '[');
    for (size_t i = 0; i < catalog->tenant_count; i++) {
        const char *tenant = catalog->tenants[i].name;

        if (only_tenant == NULL || strcmp(tenant, only_tenant) == 0) {
            add_lanes(out, catalog, tenant, &kind_deliver);
            add_lanes(out, catalog, tenant, &kind_command);
        }
    }
    buffer_add_char(out, ']');
}

char *filter_write(const struct filter *filter, const struct catalog *catalog)
{
    struct buffer out = { 0 };

    buffer_add_char(&out, '{');
    json_put_text(&out, "tenant", filter->tenant);
    json_put_text(&out, "state", filter->state);
    json_put_text(&out, "kind", filter->kind);
    json_put_text(&out, "target_kind", filter->target_kind);
    json_put_text(&out, "target", filter->target);
    json_put_text(&out, "order_id", filter->order_id);
    json_put_text(&out, "reason", filter->reason);
    json_put_text(&out, "after", filter->after);
    json_put_text(&out, "parent", filter->parent);
    json_put_text(&out, "account", filter->account);
    json_put_moment(&out, "since", filter->since);
    json_put_moment(&out, "finished_since", filter->finished_since);
    json_put_moment(&out, "cursor_at", filter->before_created_at);
    json_put_text(&out, "cursor_id", filter->before_id);
    json_put_text(&out, "cursor_tenant", filter->tenant ? NULL : filter->before_tenant);
    json_put_bool(&out, "needs_person", filter->needs_person);
    if (filter->needs_person)
        put_served(&out, catalog, filter->tenant);
    if (filter->labels != NULL) {
        json_add_name(&out, "labels");
        buffer_add_string(&out, filter->labels);
    }
    buffer_add_char(&out, '}');
    return buffer_take(&out);
}
