#include "run/submit.h"

#include <stdlib.h>

#include "base/memory.h"
#include "run/intake.h"
#include "run/jobs/takes.h"
#include "shm/slots.h"
#include "store/writer.h"

#define REPEAT_HINT "Submit the same draft again: it will not run twice."

/* What to answer for an id that a probe did not find. */
enum shortage { SHORT_OF_NOTHING, SHORT_OF_SLOTS, SHORT_OF_QUEUE };

static bool queue_has_room(const struct intake *intake, size_t ahead)
{
    return intake->reporter->counters->queued + (int64_t)ahead < intake->settings->server.max_queued;
}

/* Returns false, with the problem, unless the draft is now stored. */
static bool is_stored(const struct intake *intake, const struct newcomer *newcomer, enum shortage shortage,
                      struct problem *problem)
{
    const struct server_settings *server = &intake->settings->server;

    if (newcomer->presence == PRESENCE_CREATED || newcomer->presence == PRESENCE_SAME)
        return true;
    if (newcomer->presence == PRESENCE_CONFLICT)
        return task_explain_conflict(newcomer->task, problem);
    if (newcomer->refusal != NULL) {
        *problem = *newcomer->refusal;
        return false;
    }
    switch (shortage) {
    case SHORT_OF_NOTHING:
        problem_unavailable(problem, "retention freed the id just as it was asked for");
        return problem_hint(problem, REPEAT_HINT);
    case SHORT_OF_QUEUE:
        return problem_set(problem, 503, "queue_full", "the queue holds its limit of %lld tasks",
                           (long long)server->max_queued);
    case SHORT_OF_SLOTS:
        break;
    }
    problem_set(problem, 503, "at_capacity", "all %lld slots are taken", (long long)server->max_active);
    return problem_hint(problem, "Try again, or submit with ?when_full=queue.");
}

static void note_queued(const struct intake *intake, const struct newcomer *newcomer)
{
    intake->reporter->counters->queued++;
    report_due(intake->reporter, newcomer->task, newcomer->head);
}

static void newcomer_free(struct newcomer *newcomer)
{
    task_free(newcomer->task);
    task_free(newcomer->existing);
    free(newcomer->refusal);
}

/* ---- one task */

struct submission {
    struct applicant applicant; /* first, so that its callback finds the rest */
    const struct intake *intake;
    struct task_request request;
    struct lane *lane;
    struct newcomer newcomer, *newcomers[1];
    struct task *parent;
    bool forced;
    enum shortage shortage;
};

static void submission_free(struct submission *submission)
{
    newcomer_free(&submission->newcomer);
    task_free(submission->parent);
    free(submission);
}

static void refuse(struct submission *submission, const struct problem *problem)
{
    submission->request.answered(submission->request.arg, &(struct answer){ .problem = problem });
    submission_free(submission);
}

static struct write *prepare(struct submission *submission, enum write_type type,
                             void (*done)(struct write *, enum write_outcome, const struct problem *))
{
    submission->applicant.write =
        (struct write){ .type = type,
                        .insert = { submission->newcomers, 1, submission->parent, submission->forced },
                        .done = done,
                        .arg = submission };
    return &submission->applicant.write;
}

static void on_probed(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct submission *submission = write->arg;
    struct problem problem;

    if (outcome != WRITE_COMMITTED) {
        refuse(submission, cause);
    } else if (!is_stored(submission->intake, &submission->newcomer, submission->shortage, &problem)) {
        refuse(submission, &problem);
    } else {
        watches_answer(submission->intake->reporter->watches, &submission->request,
                       submission->newcomer.existing, ASKED_TO_WRITE);
        submission_free(submission);
    }
}

/* Even at full capacity a known id gets its 200 or 409. */
static void probe(struct submission *submission, enum shortage shortage)
{
    submission->shortage = shortage;
    writer_send_apart(submission->intake->writer, prepare(submission, WRITE_PROBE, on_probed));
}

static void accept_created(struct submission *submission)
{
    const struct intake *intake = submission->intake;
    struct applicant *applicant = &submission->applicant;
    struct task *task = submission->newcomer.task;

    /* The run takes the task over, but cannot end before the reply below has been made from it. */
    if (task->state == STATE_RUNNING) {
        if (applicant->write.rides)
            grant_take_slot(&applicant->grant);
        run_begin(intake->runs, &(struct start){ .task = task,
                                                 .grant = applicant->grant,
                                                 .opening = applicant->write.insert.opening,
                                                 .commit = applicant->write.commit,
                                                 .rewinds = applicant->write.rewinds,
                                                 .asked_at = applicant->write.asked_at });
        submission->newcomer.task = NULL;
    } else {
        note_queued(intake, &submission->newcomer);
    }
    watches_answer(intake->reporter->watches, &submission->request, task, ASKED_AND_CREATED);
    submission_free(submission);
}

static void apply(struct submission *submission);

static void on_inserted(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct submission *submission = write->arg;
    struct scheduler *scheduler = submission->intake->reporter->scheduler;
    struct task *task = submission->newcomer.task;
    struct problem problem;

    if (outcome == WRITE_COMMITTED && submission->newcomer.presence == PRESENCE_CREATED) {
        accept_created(submission);
        return;
    }
    if (task->state == STATE_RUNNING) {
        task->state = STATE_QUEUED;
        free(write->insert.opening.progress);
        grant_end(&submission->applicant.grant);
        scheduler_review(scheduler);
    }
    if (outcome == WRITE_COMMITTED) {
        probe(submission, SHORT_OF_NOTHING);
    } else if (outcome == WRITE_BOUNCED) {
        submission->applicant.apart = true;
        apply(submission);
    } else {
        intake_explain(outcome, cause, REPEAT_HINT, &problem);
        refuse(submission, &problem);
    }
}

static void join_next_commit(struct submission *submission)
{
    const struct intake *intake = submission->intake;
    const struct task *task = submission->newcomer.task;

    scheduler_write(intake->reporter->scheduler, prepare(submission, WRITE_INSERT, on_inserted));
    if (task->draft.queue != NULL && !task->draft.scheduled)
        takes_expect(intake->takes, task->tenant, task->draft.queue);
}

static void enqueue(struct submission *submission)
{
    const struct intake *intake = submission->intake;

    if (!queue_has_room(intake, 0))
        probe(submission, SHORT_OF_QUEUE);
    else if (submission->applicant.apart || submission->parent != NULL)
        writer_send_apart(intake->writer, prepare(submission, WRITE_INSERT, on_inserted));
    else
        join_next_commit(submission);
}

static void on_turned_away(struct applicant *applicant, enum refusal refusal)
{
    struct submission *submission = (struct submission *)applicant;
    struct problem problem;

    switch (refusal) {
    case REFUSAL_QUEUE:
        enqueue(submission);
        break;
    case REFUSAL_AT_CAPACITY:
        probe(submission, SHORT_OF_SLOTS);
        break;
    case REFUSAL_TIMED_OUT:
        problem_unavailable(&problem, "it did not answer in time");
        refuse(submission, &problem);
        break;
    }
}

static void apply(struct submission *submission)
{
    prepare(submission, WRITE_INSERT, on_inserted);
    scheduler_apply(submission->intake->reporter->scheduler, submission->lane, &submission->applicant);
}

static void submit(const struct intake *intake, const struct task_request *request, struct task *task,
                   enum when_full when_full, struct task *parent, bool forced)
{
    struct submission *submission = memory_new(1, sizeof *submission);
    struct problem problem;

    submission->intake = intake;
    submission->request = *request;
    submission->lane = lane_table_find(intake->reporter->lanes, task->tenant, task->kind, task->target);
    submission->parent = parent;
    submission->forced = forced;
    submission->newcomer.task = task;
    submission->newcomers[0] = &submission->newcomer;
    submission->applicant.queues_when_full = when_full == WHEN_FULL_QUEUE;
    submission->applicant.turned_away = on_turned_away;

    /* The settings of a worker that is leaving may be out of date. */
    bool is_for_others =
        submission->lane == NULL || (*task->target != '\0' && intake->departure->why != LEAVING_NOT);
    if (!intake_has_room(intake, &problem))
        refuse(submission, &problem);
    else if (task->draft.scheduled || ties_may_block(&task->draft.ties) || parent != NULL || is_for_others ||
             task->draft.kind->needs_endpoints)
        enqueue(submission);
    else
        apply(submission);
}

void run_submit(const struct intake *intake, const struct task_request *request, struct task *task,
                enum when_full when_full)
{
    submit(intake, request, task, when_full, NULL, false);
}

void run_submit_retry(const struct intake *intake, const struct task_request *request, struct task *retry,
                      struct task *parent, bool forced)
{
    submit(intake, request, retry, WHEN_FULL_QUEUE, parent, forced);
}

/* ---- a batch */

struct batch_submission {
    const struct intake *intake;
    batch_fn *answered;
    void *arg;
    struct write write;
    bool atomic;
    size_t count, inserted; /* the queue had room for the first `inserted` */
    struct newcomer **chosen;
    struct newcomer newcomers[];
};

static void end_batch(struct batch_submission *batch, const struct problem *problem,
                      const struct answer *answers)
{
    batch->answered(batch->arg, problem, answers);
    for (size_t i = 0; i < batch->count; i++)
        newcomer_free(&batch->newcomers[i]);
    free(batch->chosen);
    free(batch);
}

static bool has_refusal(const struct batch_submission *batch)
{
    size_t i = 0;

    while (i < batch->count && batch->newcomers[i].refusal == NULL)
        i++;
    return i < batch->count;
}

static void answer_batch(struct batch_submission *batch)
{
    struct answer *answers = memory_new(batch->count, sizeof *answers);
    struct problem *problems = memory_resize(NULL, batch->count, sizeof *problems);
    bool is_refused = batch->atomic && has_refusal(batch);

    for (size_t i = 0; i < batch->count; i++) {
        enum shortage shortage = i < batch->inserted ? SHORT_OF_NOTHING : SHORT_OF_QUEUE;

        if (is_refused)
            answers[i].problem = batch->newcomers[i].refusal;
        else if (!is_stored(batch->intake, &batch->newcomers[i], shortage, &problems[i]))
            answers[i].problem = &problems[i];
        answers[i].created = batch->newcomers[i].presence == PRESENCE_CREATED;
    }
    end_batch(batch, NULL, answers);
    free(problems);
    free(answers);
}

static void on_batch_written(struct write *write, enum write_outcome outcome, const struct problem *cause);

/* Sends those of the first `count` that are not created yet. Returns false if there is none. */
static bool write_batch(struct batch_submission *batch, enum write_type type, size_t count)
{
    batch->write = (struct write){ .type = type,
                                   .insert = { batch->chosen, .atomic = batch->atomic },
                                   .done = on_batch_written,
                                   .arg = batch };
    for (size_t i = 0; i < count; i++)
        if (batch->newcomers[i].presence != PRESENCE_CREATED)
            batch->chosen[batch->write.insert.count++] = &batch->newcomers[i];
    if (batch->write.insert.count > 0)
        writer_send_apart(batch->intake->writer, &batch->write);
    return batch->write.insert.count > 0;
}

static void on_batch_written(struct write *write, enum write_outcome outcome, const struct problem *cause)
{
    struct batch_submission *batch = write->arg;
    struct problem problem;

    if (outcome != WRITE_COMMITTED) {
        bool stored_some = write->type == WRITE_PROBE && write->insert.count < batch->count;

        intake_explain(stored_some ? WRITE_IN_DOUBT : outcome, cause, REPEAT_HINT, &problem);
        end_batch(batch, &problem, NULL);
        return;
    }
    for (size_t i = 0; write->type == WRITE_INSERT && i < batch->count; i++)
        if (batch->newcomers[i].presence == PRESENCE_CREATED)
            note_queued(batch->intake, &batch->newcomers[i]);
    if (write->type == WRITE_PROBE || (batch->atomic && has_refusal(batch)) ||
        !write_batch(batch, WRITE_PROBE, batch->count))
        answer_batch(batch);
}

void run_batch(const struct intake *intake, struct task *const *tasks, size_t count, bool atomic,
               batch_fn *answered, void *arg)
{
    struct batch_submission *batch = memory_new(1, sizeof *batch + count * sizeof *batch->newcomers);
    struct problem problem;

    batch->intake = intake;
    batch->answered = answered;
    batch->arg = arg;
    batch->atomic = atomic;
    batch->count = count;
    batch->chosen = memory_new(count, sizeof(struct newcomer *));
    for (size_t i = 0; i < count; i++) {
        batch->newcomers[i].task = tasks[i];
        batch->inserted += queue_has_room(intake, i);
    }
    if (atomic && batch->inserted < count)
        batch->inserted = 0;
    if (!intake_has_room(intake, &problem))
        end_batch(batch, &problem, NULL);
    else if (!write_batch(batch, WRITE_INSERT, batch->inserted) && !write_batch(batch, WRITE_PROBE, count))
        answer_batch(batch);
}
