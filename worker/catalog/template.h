/* catalog/template.h - the text of a URL, a header or a query's body, with placeholders. Pure.
 *
 * A placeholder is letters, digits, `_`, `-` and `.` in braces. All other braces are text. */
#pragma once

#include "base/text.h"

enum { PARAM_MAX_NAME = 64 };

/* Takes the text before the next placeholder, and that placeholder, whose name it leaves in `name`. If there
 * is none, `name` and what is left are absent. */
struct span template_cut(struct span *rest, struct span *name);

/* The NAME of "param.NAME"; else absent. */
struct span placeholder_param(struct span name);

/* Whether it could stand between the braces. */
bool placeholder_name_is_valid(struct span name);

/* False for NULL. */
bool template_has_key(const char *template);
