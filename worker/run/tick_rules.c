#include "run/tick_rules.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/intake.h"
#include "store/tick_rules.h"

struct asking {
    struct tick_rule_call call;
    tick_rule_answer_fn *answered;
    char *name, *time_zone;
};

static bool was_done(const struct asking *asking, const struct problem *cause, struct problem *problem)
{
    const struct tick_rule_call *call = &asking->call;
    enum tick_rule_verb verb = call->request.verb;

    if (cause != NULL) {
        bool in_doubt =
            verb != RULE_READ && verb != RULE_LIST && call->transaction.query.fate == FATE_IN_DOUBT;

        intake_explain(in_doubt ? WRITE_IN_DOUBT : WRITE_FAILED, cause, "Ask again.", problem);
        return false;
    }
    if (call->status == 400 && verb == RULE_PUT)
        return tick_rule_refuse_zone(asking->time_zone, problem);
    if (call->status == 400) {
        problem_set(problem, 400, "invalid_schedule",
                    "PostgreSQL no longer knows the time zone of schedule \"%s\"", asking->name);
        return problem_hint(problem, "Put the schedule again with another name for its zone.");
    }
    if (call->status == 409)
        return problem_set(problem, 409, "too_many",
                           "the tenant already has %d schedules, which is the limit", TICK_RULES_MAX);
    return call->status != 0 || verb == RULE_LIST ||
           problem_set(problem, 404, "not_found", "there is no schedule \"%s\"", asking->name);
}

static void on_answered(void *arg, const struct problem *cause)
{
    struct asking *asking = arg;
    const struct tick_rule_call *call = &asking->call;
    struct problem problem;
    bool done = was_done(asking, cause, &problem);

    store_count_load(call->transaction.store, -1);
    asking->answered(call->request.arg,
                     &(struct tick_rule_answer){ done ? NULL : &problem, call->status == 201, call->more });
    free(asking->name);
    free(asking->time_zone);
    free(asking);
}

void run_tick_rule_request(const struct intake *intake, const struct tick_rule_request *request,
                           tick_rule_answer_fn *answered)
{
    struct problem problem;

    if (!intake_has_room(intake, &problem)) {
        answered(request->arg, &(struct tick_rule_answer){ .problem = &problem });
        return;
    }

    struct asking *asking = memory_new(1, sizeof *asking);
    asking->call = (struct tick_rule_call){ { .done = on_answered, .arg = asking }, .request = *request };
    asking->answered = answered;
    asking->name = string_copy(request->name);
    asking->time_zone = string_copy(request->rule != NULL ? request->rule->time_zone : NULL);
    store_count_load(intake->store, 1);
    store_ask_tick_rules(intake->store, intake->query_link, &asking->call);
}
