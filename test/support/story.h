/* support/story.h - the frame of a system test: its memory, files, ports and patience. */
#pragma once

#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/text.h"

/* Use it in place of Test(); no TestSuite() is needed. After the body it stops the daemons that still run,
 * and fails on a bad exit, a sanitizer's report or a worker death that the test did not ask for. A failed
 * story prints the end of each daemon's log. No process or file outlives the run. */
#define STORY(suite, name)                                                                                   \
    static void story_##suite##_##name(void);                                                                \
    Test(suite, name, .timeout = 90, .init = story_begin, .fini = story_clear)                               \
    {                                                                                                        \
        story_##suite##_##name();                                                                            \
        story_end();                                                                                         \
    }                                                                                                        \
    static void story_##suite##_##name(void)

void story_begin(void);
void story_end(void);
void story_clear(void);

/* How long anything that should happen may take on a loaded machine. */
#define PATIENCE (20 * SECOND)

/* Polls until the condition holds, and fails the test if it does not in time. */
#define eventually(condition) eventually_within(PATIENCE, condition)
#define eventually_within(span, condition)                                                                   \
    for (struct polling polling_ = polling_begin(span); !(condition);)                                       \
    cr_assert(polling_pause(&polling_), "never came true: %s", #condition)

/* Polls for the whole span, and fails the test as soon as the condition does not hold. */
#define throughout(span, condition)                                                                          \
    for (struct polling polling_ = polling_begin(span); polling_pause(&polling_);)                           \
    cr_assert(condition, "stopped being true: %s", #condition)

struct polling {
    usec deadline, pause;
};

struct polling polling_begin(usec span);
bool polling_pause(struct polling *polling); /* false once the time is up */

/* Frees it when the test ends. */
void *keep(void *allocated);

char *text(const char *format, ...) PRINTF_LIKE(1, 2);
char *vtext(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
char *repeated(const char *piece, size_t times);

/* Turns every ' into ", so that JSON can be written without backslashes. */
char *quoted(const char *source);

/* NULL equals nothing and contains nothing. */
bool same(const char *a, const char *b);
bool contains(const char *whole, const char *part);
int occurrences(const char *whole, const char *part);

#define assert_contains(whole, part)                                                                         \
    do {                                                                                                     \
        const char *whole_ = (whole), *part_ = (part);                                                       \
        cr_assert(contains(whole_, part_), "no \"%s\" in: %.4000s", part_, whole_ ? whole_ : "(nothing)");   \
    } while (0)

/* A path in the test's own folder, where every user may read and write. */
char *scratch(const char *name);

/* Writes scratch(name) and returns that path. Text that starts with #! is made executable. */
char *scratch_file(const char *name, const char *content);

/* Empty if there is no such file. */
char *file_read(const char *path);
bool file_exists(const char *path);

/* The path of a program beside the test binary, such as "taskwell". */
char *built(const char *name);

/* A loopback port that no other test gets. It refuses connections until a server binds it with SO_REUSEADDR.
 */
int free_port(void);
