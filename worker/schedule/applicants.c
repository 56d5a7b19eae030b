#include "schedule/applicants.h"

#include <sys/param.h>

#include "base/memory.h"

/* Through the queue a task costs three writes, so a submit rather waits for a lane that turns over this fast.
 */
#define QUICK_ACTION (20 * MILLISECOND)
#define RECHECK_PAUSE (2 * MILLISECOND)

void waiting_room_add(struct waiting_room *room, struct lane *lane, struct applicant *applicant)
{
    if (lane->applicants == NULL) {
        lane->applicants = memory_new(1, sizeof *lane->applicants);
        *lane->applicants =
            (struct applicants){ .lane = lane, .want = { .lane = &lane->plan, .untried = true } };
        TAILQ_INIT(&lane->applicants->waiting);
    }

    struct applicants *applicants = lane->applicants;
    if (applicants->count++ == 0)
        LIST_INSERT_HEAD(&room->lanes, applicants, all);
    applicants->eager += applicant->queues_when_full;
    applicant->since = clock_monotonic();
    TAILQ_INSERT_TAIL(&applicants->waiting, applicant, queue);
    room->count++;
}

struct want *applicants_want(struct applicants *applicants)
{
    applicants->want.wanted = (unsigned)applicants->count;
    applicants->want.priority =
        TAILQ_FIRST(&applicants->waiting)->write.insert.newcomers[0]->task->draft.priority;
    return &applicants->want;
}

static void take_out(struct waiting_room *room, struct applicants *applicants, struct applicant *applicant)
{
    TAILQ_REMOVE(&applicants->waiting, applicant, queue);
    applicants->eager -= applicant->queues_when_full;
    if (--applicants->count == 0)
        LIST_REMOVE(applicants, all);
    room->count--;
}

struct applicant *applicants_next(struct waiting_room *room, struct applicants *applicants)
{
    struct applicant *applicant = TAILQ_FIRST(&applicants->waiting);

    take_out(room, applicants, applicant);
    return applicant;
}

bool applicant_judge(const struct prospect *prospect, enum refusal *refusal)
{
    bool by_rules =
        prospect->has_target && prospect->obstacle != OBSTACLE_SLOTS && prospect->obstacle != OBSTACLE_NONE;

    *refusal = REFUSAL_QUEUE;
    if (by_rules && (prospect->obstacle == OBSTACLE_TARGET || !prospect->is_quick))
        return true;
    if (prospect->waited < prospect->admission_wait)
        return false;

    /* A slot that only waits for the store is not busy, so neither a slow commit nor a burst turns anyone
     * away. */
    bool moves =
        prospect->slots_move && prospect->admission_wait > 0 && prospect->waited < prospect->db_timeout;
    if (moves && !(prospect->has_target && prospect->is_passed_over))
        return false;
    if (moves || by_rules)
        return true;
    *refusal = REFUSAL_AT_CAPACITY;
    return true;
}

static void queue_the_eager(struct waiting_room *room, struct applicants *applicants)
{
    struct applicant *applicant = TAILQ_LAST(&applicants->waiting, applicant_list), *next;

    for (size_t left = applicants->eager - applicant->queues_when_full; left > 0;
         left -= applicant->queues_when_full)
        applicant = TAILQ_PREV(applicant, applicant_list, queue);
    for (; applicant != NULL; applicant = next) {
        next = TAILQ_NEXT(applicant, queue);
        if (applicant->queues_when_full) {
            take_out(room, applicants, applicant);
            applicant->turned_away(applicant, REFUSAL_QUEUE);
        }
    }
}

static usec review_lane(struct waiting_room *room, struct applicants *applicants, struct prospect prospect,
                        usec now)
{
    struct target *target = applicants->lane->target;
    enum refusal refusal;

    if (applicants->eager > 0)
        queue_the_eager(room, applicants);
    prospect.obstacle = applicants->want.obstacle;
    prospect.has_target = target->kind->target != TARGET_NONE;
    while (applicants->count > 0) {
        usec since = TAILQ_FIRST(&applicants->waiting)->since;

        prospect.is_quick = target->usual_action < QUICK_ACTION;
        prospect.is_passed_over = applicants->served_at < since;
        prospect.waited = now - since;
        if (!applicant_judge(&prospect, &refusal))
            return MAX(since + prospect.admission_wait, now + RECHECK_PAUSE);
        if (prospect.is_passed_over && prospect.waited >= QUICK_ACTION) /* its tasks have begun to hang */
            target->usual_action = MAX(target->usual_action, QUICK_ACTION);

        struct applicant *applicant = applicants_next(room, applicants);
        applicant->turned_away(applicant, refusal);
    }
    return FOREVER;
}

usec waiting_room_review(struct waiting_room *room, struct prospect prospect, usec now)
{
    usec next_look = FOREVER;

    for (struct applicants *applicants = LIST_FIRST(&room->lanes), *next; applicants != NULL;
         applicants = next) {
        next = LIST_NEXT(applicants, all);

        usec time = review_lane(room, applicants, prospect, now);
        next_look = MIN(next_look, time);
    }
    return next_look;
}

void waiting_room_time_out(struct waiting_room *room, usec came_before)
{
    for (struct applicants *applicants = LIST_FIRST(&room->lanes), *next; applicants != NULL;
         applicants = next) {
        next = LIST_NEXT(applicants, all);
        while (applicants->count > 0 && TAILQ_FIRST(&applicants->waiting)->since < came_before) {
            struct applicant *applicant = applicants_next(room, applicants);

            applicant->turned_away(applicant, REFUSAL_TIMED_OUT);
        }
    }
}
