/* task/bulk.h - what a bulk action is asked to do. Pure. */
#pragma once

#include "base/lists.h"
#include "task/step.h"

enum { BULK_MAX_TASKS = 50000, BULK_MAX_IDS = 10000, BULK_MAX_SIZE = 4 << 20, BULK_MAX_NOTE = 1024 };

enum bulk_verb { BULK_CANCEL, BULK_RETRY, BULK_RESOLVE };

struct bulk_action {
    enum bulk_verb verb;
    enum resolve_action resolve;
};

bool bulk_action_named(const char *name, struct bulk_action *action);

struct bulk_plan {
    char *action;
    bool force;
    int64_t limit; /* 0 for none */
    bool named;    /* it is for `ids`, not for a filter */
    struct words ids;
    int64_t unsafe_in; /* the bulk action whose unsafe tasks it is for, or 0 */
};

/* Whatever it returns, the plan is to be freed. */
bool bulk_plan_parse(struct bulk_plan *plan, struct span body, struct problem *problem);
void bulk_plan_free(struct bulk_plan *plan);

/* Reads the body of a start, which may be empty. The note is to be freed, and may be NULL. */
bool bulk_note_parse(char **note, struct span body, struct problem *problem);

/* 0 if the text is no bulk action's id. */
int64_t bulk_id_parse(const char *text);
