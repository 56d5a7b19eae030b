/* store/survey.h - asks which of some tasks have changed. */
#pragma once

#include "task/task.h"

struct store;
struct survey;

struct survey_callbacks {
    void (*changed)(void *arg, const struct task *task); /* borrows the task */
    void (*done)(void *arg);                             /* also if the store could not say */
    void *arg;
};

struct survey *survey_new(struct survey_callbacks callbacks);
void survey_add(struct survey *survey, const char *tenant, const char *id, int32_t fence,
                bool cancel_requested);

/* Takes over the survey. Returns false, and will call nothing, if it is empty. */
bool store_survey(struct store *store, struct survey *survey);
