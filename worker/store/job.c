#include "store/job.h"

static void on_answered(struct query *query)
{
    struct job *job = query->arg;
    bool committed = query->fate == FATE_COMMITTED;

    if (committed && job->decode != NULL)
        job->decode(job);
    query_clear(query);
    job->done(job->arg, committed ? NULL : &query->problem);
}

struct query *job_begin(struct job *job, struct store *store, void (*decode)(struct job *job))
{
    job->store = store;
    job->decode = decode;
    job->query.done = on_answered;
    job->query.arg = job;
    job->query.is_patient = false;
    return &job->query;
}
