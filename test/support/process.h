/* support/process.h - programs that a test runs. They inherit its environment, so setenv() reaches them. */
#pragma once

#include <sys/types.h>

#include "test/support/story.h"

#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *err;
};

/* run_program(ARGS("curl", "--version"), NULL): searches PATH, feeds it `input`, and waits for its end. */
struct outcome run_program(const char *const argv[], const char *input);

/* taskwell("check", "--config", path) */
#define taskwell(...) run_program(ARGS(built("taskwell"), __VA_ARGS__), NULL)

/* A copy of taskwell that every user can run, since the build folder may be closed to them. */
const char *taskwell_for_all(void);

#define assert_exit(given, expected)                                                                         \
    do {                                                                                                     \
        struct outcome outcome_ = (given);                                                                   \
        cr_assert(outcome_.status == (expected), "exit status %d, not %d: %.2000s%.2000s", outcome_.status,  \
                  (expected), outcome_.out, outcome_.err);                                                   \
    } while (0)

/* Starts a program that appends both its outputs to a file. It is ended with the test. */
pid_t process_start(const char *const argv[], const char *output_path);

/* Waits for a child, or an orphan of one, and returns its status as in struct outcome. */
int process_wait(pid_t pid);

/* A zombie is not alive. */
bool process_is_alive(pid_t pid);

/* SIGSTOP, and returns once it has taken effect. */
void process_freeze(pid_t pid);

struct pids {
    pid_t *items;
    size_t count;
};

/* The living ones. */
struct pids process_children(pid_t parent);

/* Makes two stories of one body, in which `unprivileged` says whether the daemon is to be an ordinary user's.
 * The one in the suite SUITE_under_root is skipped unless the tests run as root. */
#define STORY_FOR_BOTH(suite, name)                                                                          \
    static void both_##suite##_##name(bool unprivileged);                                                    \
    STORY(suite, name)                                                                                       \
    {                                                                                                        \
        both_##suite##_##name(true);                                                                         \
    }                                                                                                        \
    STORY(suite##_under_root, name)                                                                          \
    {                                                                                                        \
        need_root();                                                                                         \
        both_##suite##_##name(false);                                                                        \
    }                                                                                                        \
    static void both_##suite##_##name(bool unprivileged)

/* Skips the test otherwise. */
void need_root(void);
