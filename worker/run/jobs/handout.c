#include "run/jobs/handout.h"

#include "task/job/job.h"
#include "task/permit.h"

/* A draft from SQL, which has no request id, may not have been checked yet. */
static bool is_sound(const struct catalog *catalog, const struct taken *taken, struct problem *problem)
{
    struct task *task = taken->task;
    bool is_unchecked = task->request_id == NULL && task->runs == 0;

    if (!task->valid)
        return task_read_draft(task, problem);
    if (task->draft.ties.after != NULL && task->inputs == NULL)
        return problem_say(
            problem, "the results of the tasks in \"after\" are more than the 8 MiB that a job may get");
    return (!is_unchecked || permit_stored_task(catalog, task, taken->notify_allowed, problem)) &&
           task_fill(task, problem);
}

bool handout_write(struct buffer *out, const struct taking *taking, const struct intake *intake,
                   struct returns *returns)
{
    usec wall = steady_wall(store_clock(intake->store), taking->write.asked_at);
    struct problem problem;
    bool has_any = false;

    buffer_add_char(out, '[');
    for (size_t i = 0; i < taking->count; i++) {
        const struct taken *taken = &taking->jobs[i];

        if (is_sound(&intake->settings->catalog, taken, &problem)) {
            job_write_taken(out, taken->task, taken->token, wall + taken->lease);
            has_any = true;
        } else {
            returns_fail(returns, taken, problem.detail);
        }
    }
    buffer_add_char(out, ']');
    return has_any;
}
