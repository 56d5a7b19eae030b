/* settings/templates.h - the checks that a supplier's URLs, headers and query_body share. */
#pragma once

#include "settings/source.h"

/* Returns false, with the problem laid at the named assignment's door. */
#define refuse(section, name, problem, ...)                                                                  \
    (problem_say(problem, __VA_ARGS__), section_blame(section, name, problem))

/* Refuses a placeholder that is not known, and notes in the supplier whether one is a param. A template that
 * is not `in_clear` is never quoted. */
bool templates_check(struct supplier *supplier, const char *template, bool in_clear, struct problem *problem);

/* Refuses a header or a query parameter that looks as if it proved who we are, unless a placeholder leads. */
bool templates_check_clear_value(struct span name, const char *value, struct problem *problem);

/* Always false. */
bool templates_refuse_credential(struct problem *problem);

/* Whether the setting, which is set, is written as env:NAME or file:PATH. */
bool section_hides(const struct section *section, const char *name);
