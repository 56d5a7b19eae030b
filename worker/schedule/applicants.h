/* schedule/applicants.h - new tasks that wait for a slot before they are stored, lane by lane. */
#pragma once

#include "schedule/grants.h"
#include "store/write.h"

enum refusal { REFUSAL_QUEUE, REFUSAL_AT_CAPACITY, REFUSAL_TIMED_OUT };

/* Either the scheduler sends its write, which inserts it as Running, or it is turned away. */
struct applicant {
    struct write write;
    bool queues_when_full;
    bool apart; /* it was in a commit that failed, and is not to count on another's slot again */
    void (*turned_away)(struct applicant *applicant, enum refusal refusal);

    struct grant grant; /* if its write is sent */
    usec since;
    TAILQ_ENTRY(applicant) queue;
};

/* Those of one lane. */
struct applicants {
    struct lane *lane;
    struct want want;
    TAILQ_HEAD(applicant_list, applicant) waiting;
    size_t count, eager; /* `eager` of them queue when full */
    usec served_at;
    LIST_ENTRY(applicants) all;
};

struct waiting_room {
    LIST_HEAD(, applicants) lanes; /* those that have any */
    size_t count;
};

void waiting_room_add(struct waiting_room *room, struct lane *lane, struct applicant *applicant);

/* Brings the want up to date, and returns it. */
struct want *applicants_want(struct applicants *applicants);

/* Takes out the first. */
struct applicant *applicants_next(struct waiting_room *room, struct applicants *applicants);

/* How things stand for an applicant that the plan has passed over. */
struct prospect {
    enum obstacle obstacle;
    bool has_target, is_quick; /* its lane's tasks hold a slot only for a moment */
    bool slots_move;           /* some are only waiting for the store */
    bool is_passed_over;       /* its lane has had no slot since it came */
    usec waited, admission_wait, db_timeout;
};

/* Pure. Returns false if it is to go on waiting. */
bool applicant_judge(const struct prospect *prospect, enum refusal *refusal);

/* Turns away those who are to wait no longer. `prospect` has what holds for all of them. Returns when to look
 * again, or FOREVER. */
usec waiting_room_review(struct waiting_room *room, struct prospect prospect, usec now);

/* For when the store has kept them waiting. */
void waiting_room_time_out(struct waiting_room *room, usec came_before);
