#include "run/intake.h"

bool intake_has_room(const struct intake *intake, struct problem *problem)
{
    int64_t limit = intake->settings->server.db_queue;

    if (intake->departure->closing)
        return problem_set(problem, 503, "stopping", "the worker is ending");
    if (store_load(intake->store) - watches_ending(intake->reporter->watches) +
            scheduler_applicants(intake->reporter->scheduler) <
        (size_t)limit)
        return true;
    return problem_set(problem, 503, "overloaded", "%lld operations already wait for the store",
                       (long long)limit);
}

void intake_explain(enum write_outcome outcome, const struct problem *cause, const char *hint,
                    struct problem *problem)
{
    *problem = *cause;
    if (outcome == WRITE_IN_DOUBT)
        problem_unanswered(problem, cause, hint);
}
