/* master/cli/work/held_job.h - a job that `taskwell work` has taken: its program's run, and its reports. */
#pragma once

#include <sys/queue.h>

#include "base/json.h"
#include "catalog/command.h"
#include "task/task.h"

struct event_base;

/* What all the jobs of one worker share. */
struct job_setup {
    struct event_base *loop;
    const struct command *command;
    const struct words *environment;
    void (*ended)(void *arg); /* after any job's run */
    void *arg;
};

struct held_job {
    const struct job_setup *setup;
    char *id, *token, *payload;
    struct words variables;
    bool idempotent;

    struct child *child; /* while the program runs */
    struct event *pause; /* before another try to start it */
    bool interrupted, cancelled;
    bool released;    /* its lease is no longer ours */
    bool unstartable; /* the program is missing or cannot be run */
    enum state state; /* Running until it has ended; Unknown if nobody knows how far it got */
    bool final;       /* a failure that is not to be retried */
    struct buffer
        words; /* the members of its last report that hold the result or message, each after a comma */

    usec renew_at;
    bool sending;    /* a report is on its way */
    enum state sent; /* in that report */
    bool alone;      /* a request with its report was refused, so that goes by itself */
    TAILQ_ENTRY(held_job) all;
};

/* Starts the program for one element of a take's reply. */
struct held_job *held_job_start(const struct job_setup *setup, const struct json *taken);

/* Only once it has ended. */
void held_job_free(struct held_job *job);

/* Ends the program early, and may be repeated. The job is then Unknown, unless it was `cancelled`. */
void held_job_interrupt(struct held_job *job);

/* Adds its report to an open array, and sets `sending`. */
void held_job_add_report(struct held_job *job, struct buffer *out);

/* For a report that was refused: leaves out the result or message. Returns whether there was one. */
bool held_job_drop_words(struct held_job *job);
