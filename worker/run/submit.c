/* Takes new tasks in: one at a time with a slot if there is one, or a batch into the queue. */
#include <stdlib.h>

#include "base/memory.h"
#include "run/admission.h"
#include "run/life.h"
#include "run/private.h"
#include "run/queue.h"
#include "run/requests.h"
#include "run/watch.h"

/* What to answer for an id that a probe did not find. */
enum shortage { SHORT_OF_SLOTS, SHORT_OF_QUEUE };

static enum entry_mode queue_or_probe(const struct runner *runner, size_t ahead)
{
    return runner->counters->queued + (int64_t)ahead < runner->server->max_queued ? ENTRY_QUEUE : ENTRY_PROBE;
}

/* Returns false, with the problem, unless the draft is now stored. */
static bool judge(const struct runner *runner, const struct entry *entry, enum shortage shortage,
                  struct problem *problem)
{
    switch (entry->verdict) {
    case VERDICT_CREATED:
    case VERDICT_SAME:
        return true;
    case VERDICT_CONFLICT:
        problem_set(problem, 409, "id_conflict", "task \"%s\" already exists with a different draft",
                    entry->task->id);
        return problem_hint(problem, "Repeat the original draft to get its result, or use a new id.");
    case VERDICT_ABSENT:
        break;
    }
    if (shortage == SHORT_OF_QUEUE)
        return problem_set(problem, 503, "queue_full", "the queue holds its limit of %lld tasks",
                           (long long)runner->server->max_queued);
    problem_set(problem, 503, "at_capacity", "all %lld slots are taken",
                (long long)runner->server->max_active);
    return problem_hint(problem, "Try again, or submit with ?when_full=queue.");
}

static void explain_failure(enum write_outcome outcome, const struct problem *cause, struct problem *problem)
{
    *problem = *cause;
    if (outcome == WRITE_IN_DOUBT) {
        problem_set(problem, 503, "commit_unknown", "the commit was sent but not answered; %s",
                    cause->detail);
        problem_hint(problem, "Submit the same draft again: it will not run twice.");
    }
}

static void note_queued(struct runner *runner, const struct task *task)
{
    runner->counters->queued++;
    queue_expect(runner->queue, task);
}

/* ---- one task */

struct submission {
    struct runner *runner;
    struct task_request request;
    struct lane *lane;
    enum when_full when_full;
    enum shortage shortage;
    int slot; /* for ENTRY_RUN, which also has a place in the lane */
    struct applicant applicant;
    struct entry entry;
    struct write write;
};

static void submission_free(struct submission *submission)
{
    task_free(submission->entry.task);
    task_free(submission->entry.existing);
    free(submission);
}

static void refuse(struct submission *submission, const struct problem *problem)
{
    submission->request.answered(submission->request.arg, &(struct answer){ .problem = problem });
    submission_free(submission);
}

static void seek_slot(struct submission *submission);

static void accept_created(struct submission *submission)
{
    struct runner *runner = submission->runner;
    struct task *task = submission->entry.task;

    /* The task begins first, so that its call leaves ahead of the reply. A run never ends as it begins. */
    if (task->state == STATE_RUNNING) {
        int slot = submission->write.rides ? admission_take_promised(runner->admission) : submission->slot;
        run_begin(runner->runs, task, submission->lane, slot, submission->write.asked_at);
        submission->entry.task = NULL;
    } else {
        note_queued(runner, task);
    }
    watches_answer(runner->watches, &submission->request, task, ASKED_AND_CREATED);
    submission_free(submission);
}

static void on_inserted(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct submission *submission = write->arg;
    struct runner *runner = submission->runner;
    struct entry *entry = &submission->entry;
    struct problem problem;

    if (outcome == WRITE_COMMITTED && entry->verdict == VERDICT_CREATED) {
        accept_created(submission);
        return;
    }
    if (entry->mode == ENTRY_RUN) {
        lane_give_back(submission->lane, 1);
        if (!write->rides)
            admission_release(runner->admission, submission->slot);
    }
    if (outcome == WRITE_BOUNCED) {
        submission->applicant.wants_no_promise = true;
        seek_slot(submission);
    } else if (outcome != WRITE_COMMITTED) {
        explain_failure(entry->mode == ENTRY_PROBE ? WRITE_FAILED : outcome, cause, &problem);
        refuse(submission, &problem);
    } else if (!judge(runner, entry, submission->shortage, &problem)) {
        refuse(submission, &problem);
    } else {
        watches_answer(runner->watches, &submission->request, entry->existing, ASKED_TO_WRITE);
        submission_free(submission);
    }
}

static void insert(struct submission *submission, enum entry_mode mode)
{
    submission->entry.mode = mode;
    submission->entry.task->doubtful = mode == ENTRY_RUN && submission->lane->doubtful;
    submission->write = (struct write){ .type = WRITE_INSERT,
                                        .insert = { &submission->entry, 1 },
                                        .rides = mode == ENTRY_RUN && submission->slot == SLOT_PROMISED,
                                        .apart = submission->applicant.wants_no_promise,
                                        .done = on_inserted,
                                        .arg = submission };
    store_write(submission->runner->store, &submission->write);
}

static void enqueue(struct submission *submission)
{
    submission->shortage = SHORT_OF_QUEUE;
    insert(submission, queue_or_probe(submission->runner, 0));
}

static bool on_admitted(struct applicant *applicant, int slot)
{
    struct submission *submission = applicant->arg;
    const struct task *task = submission->entry.task;

    if (!queue_overtake(submission->runner->queue, submission->lane)) {
        enqueue(submission);
        return false;
    }
    submission->slot = slot;
    if (slot != SLOT_PROMISED)
        slots_label(submission->runner->setup.segment, slot, task->tenant, task->id);
    insert(submission, ENTRY_RUN);
    return true;
}

/* Even at full capacity a known id gets its 200 or 409. */
static void on_turned_away(struct applicant *applicant)
{
    struct submission *submission = applicant->arg;

    submission->shortage = SHORT_OF_SLOTS;
    if (lane_room(submission->lane) == 0)
        enqueue(submission);
    else
        insert(submission, ENTRY_PROBE);
}

static void seek_slot(struct submission *submission)
{
    struct admission *admission = submission->runner->admission;

    if (admission_try(admission, &submission->applicant))
        return;
    if (submission->when_full == WHEN_FULL_QUEUE)
        enqueue(submission);
    else
        admission_wait(admission, &submission->applicant);
}

void run_submit(struct runner *runner, const struct task_request *request, struct task *task,
                enum when_full when_full)
{
    struct submission *submission = memory_new(1, sizeof *submission);
    struct problem problem;

    submission->runner = runner;
    submission->request = *request;
    submission->lane = queue_lane(runner->queue, task->lane);
    submission->when_full = when_full;
    submission->entry.task = task;
    submission->applicant =
        (struct applicant){ .admitted = on_admitted, .turned_away = on_turned_away, .arg = submission };
    if (!runner_has_room(runner, &problem))
        refuse(submission, &problem);
    else if (task->draft.scheduled || submission->lane->paused)
        enqueue(submission);
    else
        seek_slot(submission);
}

/* ---- a batch */

struct batch_submission {
    struct runner *runner;
    batch_fn *answered;
    void *arg;
    struct write write;
    struct entry entries[];
};

static void end_batch(struct batch_submission *batch, const struct problem *problem,
                      const struct answer *answers)
{
    batch->answered(batch->arg, problem, answers);
    for (size_t i = 0; i < batch->write.insert.count; i++) {
        task_free(batch->entries[i].task);
        task_free(batch->entries[i].existing);
    }
    free(batch);
}

static void on_batch_inserted(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct batch_submission *batch = write->arg;
    size_t count = write->insert.count;

    if (outcome != WRITE_COMMITTED) {
        struct problem problem;
        explain_failure(outcome, cause, &problem);
        end_batch(batch, &problem, NULL);
        return;
    }
    struct answer *answers = memory_new(count, sizeof *answers);
    struct problem *problems = memory_resize(NULL, count, sizeof *problems);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = &batch->entries[i];
        answers[i].problem = judge(batch->runner, entry, SHORT_OF_QUEUE, &problems[i]) ? NULL : &problems[i];
        answers[i].created = entry->verdict == VERDICT_CREATED;
        if (answers[i].created)
            note_queued(batch->runner, entry->task);
    }
    end_batch(batch, NULL, answers);
    free(problems);
    free(answers);
}

void run_batch(struct runner *runner, struct task *const *tasks, size_t count, batch_fn *answered, void *arg)
{
    struct batch_submission *batch = memory_new(1, sizeof *batch + count * sizeof *batch->entries);
    struct problem problem;

    batch->runner = runner;
    batch->answered = answered;
    batch->arg = arg;
    batch->write = (struct write){ .type = WRITE_INSERT,
                                   .insert = { batch->entries, count },
                                   .apart = true,
                                   .done = on_batch_inserted,
                                   .arg = batch };
    for (size_t i = 0; i < count; i++)
        batch->entries[i] = (struct entry){ .task = tasks[i], .mode = queue_or_probe(runner, i) };
    if (count == 0)
        on_batch_inserted(&batch->write, WRITE_COMMITTED, NULL);
    else if (!runner_has_room(runner, &problem))
        end_batch(batch, &problem, NULL);
    else
        store_write(runner->store, &batch->write);
}
