#include "settings/templates.h"

#include "catalog/credential.h"
#include "catalog/template.h"

bool templates_check(struct supplier *supplier, const char *template, bool in_clear, struct problem *problem)
{
    for (struct span rest = span_of(template), name; template_cut(&rest, &name), name.at != NULL;) {
        struct span param = placeholder_param(name);

        supplier->has_params |= param.at != NULL;
        if (param.at != NULL
                ? param.size <= PARAM_MAX_NAME
                : span_is(name, "key") || span_is(name, "order_id") || span_is(name, "reference"))
            continue;
        if (in_clear)
            problem_say(problem, "unknown placeholder {%.*s}", (int)name.size, name.at);
        else
            problem_say(problem, "unknown placeholder");
        return problem_hint(problem, "The placeholders are {key}, {order_id}, {reference} and {param.NAME}.");
    }
    return true;
}

bool templates_check_clear_value(struct span name, const char *value, struct problem *problem)
{
    struct span rest = span_of(value), placeholder;
    bool placeholder_leads = template_cut(&rest, &placeholder).size == 0 && placeholder.at != NULL;

    return !looks_like_credential(name) || placeholder_leads || templates_refuse_credential(problem);
}

bool templates_refuse_credential(struct problem *problem)
{
    problem_say(problem, "a credential cannot be written in clear");
    return problem_hint(problem, "Write env:NAME or file:PATH, and put the whole value there.");
}

bool section_hides(const struct section *section, const char *name)
{
    return secret_is_reference(section_assignment(section, name)->value);
}
