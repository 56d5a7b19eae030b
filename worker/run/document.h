/* run/document.h - asks the store for JSON that one of its functions writes, for a reply to pass on. */
#pragma once

#include "base/problem.h"

struct intake;

/* The text is borrowed. It is NULL if there is a problem, or if the function gave that. */
typedef void document_fn(void *arg, const struct problem *problem, const char *text);

/* `sql` is a literal. Its parameters are the tenant and, unless that is NULL, the name. */
void run_document(const struct intake *intake, const char *sql, const char *tenant, const char *name,
                  document_fn *answered, void *arg);
