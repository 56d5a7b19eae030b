/* run/runs.h - all the tasks that have a slot on this worker. */
#pragma once

#include "store/survey.h"

struct runner;

struct runs *runs_new(struct runner *runner);
void runs_free(struct runs *runs); /* after the store */
size_t runs_count(const struct runs *runs);

/* After a commit: lets the saves that it had no room for into the next. */
void runs_save_held(struct runs *runs);

/* The tickets of all running tasks, separated by commas, to free. */
char *runs_tickets(const struct runs *runs);

/* Adds the tasks that are in the middle of an action. */
void runs_survey(const struct runs *runs, struct survey *survey);

/* The store has shown this row. If its task runs here, it learns of a cancel or a takeover. */
void runs_notice(struct runs *runs, const struct task *row);

/* For a worker that is leaving: interrupts the actions that it will not wait for. */
void runs_wind_down(struct runs *runs);
