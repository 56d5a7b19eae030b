#include "run/runs.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "run/admission.h"
#include "run/private.h"
#include "run/run.h"

void runs_save_held(struct runs *runs)
{
    struct run *run;

    while ((run = STAILQ_FIRST(&runs->held)) != NULL &&
           !admission_has_enough_offers(runs->runner->admission)) {
        STAILQ_REMOVE_HEAD(&runs->held, next_held);
        run_save(run);
    }
}

char *runs_tickets(const struct runs *runs)
{
    struct buffer tickets = { 0 };
    const struct run *run;

    LIST_FOREACH (run, &runs->all, all) {
        if (tickets.size > 0)
            buffer_add_char(&tickets, ',');
        buffer_add_integer(&tickets, run->task->ticket);
    }
    return buffer_take(&tickets);
}

/* A run that is not acting is about to hear from the store anyway. */
static bool is_listening(const struct run *run)
{
    return run->act.action != NULL && !run->lost;
}

void runs_survey(const struct runs *runs, struct survey *survey)
{
    const struct run *run;

    LIST_FOREACH (run, &runs->all, all) {
        const struct task *task = run->task;
        if (is_listening(run))
            survey_add(survey, task->tenant, task->id, task->fence, task->cancel_requested);
    }
}

void runs_notice(struct runs *runs, const struct task *row)
{
    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        struct task *task = run->task;

        next = LIST_NEXT(run, all);
        if (!is_listening(run) || strcmp(task->id, row->id) != 0 || strcmp(task->tenant, row->tenant) != 0)
            continue;
        if (row->fence > task->fence) {
            run->lost = true;
            if (row->state != STATE_CANCELLED)
                run_note_refusal(run);
            act_interrupt(&run->act);
        } else if (row->cancel_requested && !task->cancel_requested) {
            task->cancel_requested = true;
            if (run->act.action->type != ACTION_CALL)
                act_interrupt(&run->act);
        }
    }
}

void runs_wind_down(struct runs *runs)
{
    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        next = LIST_NEXT(run, all);
        if (is_listening(run) && run_outlasts_grace(run, run->act.began_at))
            act_interrupt(&run->act);
    }
}

size_t runs_count(const struct runs *runs)
{
    return runs->count;
}

struct runs *runs_new(struct runner *runner)
{
    struct runs *runs = memory_new(1, sizeof *runs);

    runs->runner = runner;
    STAILQ_INIT(&runs->held);
    return runs;
}

void runs_free(struct runs *runs)
{
    for (struct run *run = LIST_FIRST(&runs->all), *next; run != NULL; run = next) {
        next = LIST_NEXT(run, all);
        run_end(run);
    }
    free(runs);
}
