/* master/process.h - the master's signals and children. It has no handlers: signals stay blocked until it
 * waits for them. */
#pragma once

#include "base/clock.h"
#include "master/account.h"

void process_block_signals(void);

/* SIGTERM, SIGINT, SIGHUP, SIGUSR1 or SIGCHLD, or 0 once the time is up. */
int process_await_signal(usec limit);

/* A short pause in a wait during start-up. False if SIGTERM or SIGINT says to give up. */
bool process_pause(struct problem *problem);

/* Like fork(). The child runs under the account, if any, and gets `death_signal` when the master ends. */
pid_t process_fork(const struct account *account, int death_signal);

/* Waits for the child and gives its wait status. If told to give up, ends the child and returns false. */
bool process_finish(pid_t child, int *status, struct problem *problem);

/* Runs the job in a child under the account, so that it meets just what a worker will meet. */
typedef bool job_fn(const void *arg, struct problem *problem);
bool process_run_as(const struct account *account, job_fn *job, const void *arg, struct problem *problem);

/* "exit 1" or "signal KILL", good until the end of the enclosing block. */
#define PROCESS_ENDING(status) process_ending((char[32]){ 0 }, status)
const char *process_ending(char text[static 32], int status);
