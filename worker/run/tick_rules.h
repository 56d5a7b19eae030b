/* run/tick_rules.h - serves the requests about schedules. */
#pragma once

#include "task/tick_rule.h"

struct intake;

struct tick_rule_answer {
    const struct problem *problem; /* NULL if it was done */
    bool created, more;            /* `more` says that a listing has another page */
};

/* Called exactly once with the request's `arg`, perhaps before the call has returned. */
typedef void tick_rule_answer_fn(void *arg, const struct tick_rule_answer *answer);

void run_tick_rule_request(const struct intake *intake, const struct tick_rule_request *request,
                           tick_rule_answer_fn *answered);
