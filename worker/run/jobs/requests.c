#include "run/jobs/requests.h"

#include "run/intake.h"

struct take *run_take(const struct intake *intake, const struct take_request *request)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        return takes_begin(intake->takes, request);
    request->answered(request->arg, &problem, span_of(NULL));
    return NULL;
}

/* Overload refuses none, or it would make leases lapse. The server's connections and memory budget bound
 * them. */
void run_reports(const struct intake *intake, struct docket *docket)
{
    struct problem problem;

    if (!intake->departure->closing) {
        clerk_take_on(intake->clerk, docket);
        return;
    }
    problem_unavailable(&problem, "the worker is ending");
    docket->done(docket->arg, &problem);
}

void run_list_queues(const struct intake *intake, const char *tenant, queue_list_fn *answered, void *arg)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        store_list_queues(intake->store, intake->query_link, tenant, answered, arg);
    else
        answered(arg, &problem, NULL);
}

void run_pause_queue(const struct intake *intake, const char *tenant, const char *queue, bool paused,
                     queue_pause_fn *answered, void *arg)
{
    struct problem problem;

    if (intake_has_room(intake, &problem))
        store_pause_queue(intake->store, intake->query_link, tenant, queue, paused, answered, arg);
    else
        answered(arg, &problem);
}
