/* store/changes.h - asks which of some tasks have changed. */
#pragma once

#include "task/task.h"

struct reader;
struct changes;

struct changes_callbacks {
    void (*changed)(void *arg, const struct task *task); /* borrows the task */
    void (*done)(void *arg);                             /* also if the store could not say */
    void *arg;
};

struct changes *changes_new(struct changes_callbacks callbacks);
void changes_add(struct changes *changes, const char *tenant, const char *id, int32_t fence,
                 bool cancel_requested);

/* Takes over `changes`. Returns false, and will call nothing, if no task was added. */
bool changes_ask(struct changes *changes, struct reader *reader);
