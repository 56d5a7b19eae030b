#include "store/jobs/move.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "store/save.h"
#include "store/store.h"

/* The saves of all the writes, to free, in the order of the statement's arrays. The last is NULL. */
static struct job_save **saves_of(struct write *const *writes, size_t count)
{
    size_t total = 0;

    for (size_t n = 0; n < count; n++)
        total += ((struct job_moves *)writes[n])->count;

    struct job_save **saves = memory_new(total + 1, sizeof(struct job_save *)), **next = saves;
    for (size_t n = 0; n < count; n++) {
        const struct job_moves *moves = (struct job_moves *)writes[n];

        next = mempcpy(next, moves->saves, moves->count * sizeof(struct job_save *));
    }
    return saves;
}

static void encode_move(struct statement *statement, const struct job_save *job,
                        const struct commit_context *context)
{
    static const char *const names[] = {
        [MOVE_RENEW] = "renew",   [MOVE_RELEASE] = "release", [MOVE_LAPSE] = "lapse",
        [MOVE_SETTLE] = "settle", [MOVE_REVIVE] = "revive",
    };
    const struct task *task = job->save.task;

    statement_begin_numbered_row(statement);
    statement_text(statement, task->id);
    statement_text(statement, task->tenant);
    statement_integer(statement, save_fence(&job->save, context));
    statement_text(statement, names[job->step.move]);
    statement_bigint(statement, job->step.token);
    statement_text(statement, job->step.progress);
    statement_bigint(statement, job->step.lease);
    statement_text(statement, job->step.worker);
    statement_text(statement, job->step.run);
}

static void encode_moves(struct statement *statement, struct write *const *writes, size_t count,
                         const struct commit_context *context)
{
    struct job_save **saves = saves_of(writes, count);
    bool hasty = true;

    for (size_t n = 0; n < count; n++) {
        hasty &= !((struct job_moves *)writes[n])->was_sent;
        ((struct job_moves *)writes[n])->was_sent = true;
    }
    statement_bigint(statement, context->lease);
    statement_bigint(statement, context->number);
    statement_moment(statement, context->steady);
    statement_begin_array(statement, ELEMENT_ROW);
    for (struct job_save **job = saves; *job != NULL; job++) {
        enum job_move move = (*job)->step.move;

        save_encode(statement, &(*job)->save, move == MOVE_RELEASE || move == MOVE_LAPSE, context);
        hasty &= move == MOVE_RELEASE && (*job)->step.step.type == STEP_FINISH;
    }
    statement_begin_array(statement, ELEMENT_ROW);
    for (struct job_save **job = saves; *job != NULL; job++)
        encode_move(statement, *job, context);
    statement_end_array(statement);
    statement_bool(statement, hasty);
    free(saves);
}

static void decode_moves(const PGresult *result, struct write *const *writes, size_t count)
{
    struct job_save **saves = saves_of(writes, count);

    ROW_EACH (row, result) {
        const char *news = saved_news(&row);

        if (news != NULL) {
            store_tell_news(((struct job_moves *)writes[0])->store, news);
            continue;
        }

        struct job_save *job = saves[row_number(&row)];
        if (job->step.move == MOVE_RENEW)
            job->save.saved = true;
        else
            save_decode(&row, &job->save);
    }
    free(saves);
}

struct write *job_moves_write(struct job_moves *moves)
{
    /* It goes first, so that a take of the same commit finds the jobs that these ends let go. */
    static const struct routine routine = { .sql = "SELECT * FROM taskwell.move_jobs($1, $2, $3, $4, $5, $6)",
                                            .encode = encode_moves,
                                            .decode = decode_moves,
                                            .goes_first = true };

    moves->write.type = WRITE_ROUTINE;
    moves->write.routine = &routine;
    moves->write.weight = 0;
    for (size_t i = 0; i < moves->count; i++)
        moves->write.weight += MOVE_WEIGHT + span_of(moves->saves[i]->step.step.result).size;
    return &moves->write;
}
