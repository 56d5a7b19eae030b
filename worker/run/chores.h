/* run/chores.h - what a worker does by the clock: keeping its lease, recovering dead workers' tasks, and
 * looking for what others have changed. Each chore runs again a pause after it has ended. */
#pragma once

struct runner;

enum chore_name {
    CHORE_RENEW,  /* the lease, and commits that were never answered */
    CHORE_REAP,   /* tasks of dead workers */
    CHORE_POLL,   /* due tasks */
    CHORE_SURVEY, /* cancels and takeovers of the tasks that run here */
    CHORE_CENSUS, /* how many tasks wait */
    CHORE_PRUNE,  /* tasks past `retention` */
    CHORES,
};

struct chores *chores_new(struct runner *runner);
void chores_free(struct chores *chores); /* after the store */

/* Runs the chore now, or again as soon as it has ended. */
void chores_hurry(struct chores *chores, enum chore_name name);
