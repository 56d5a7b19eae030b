/* master/cli/work/work.c - `taskwell work`: checks its arguments, and makes a command of the program. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "action/search_path.h"
#include "base/memory.h"
#include "master/cli/commands.h"
#include "master/cli/work/outlets.h"
#include "master/cli/work/shift.h"
#include "task/draft.h"

enum { MOST_CONCURRENCY = 1000, DESCRIPTORS_FOR_JOB = 8, OTHER_DESCRIPTORS = 64 };

/* Ours, but for the token and the variables that each job sets. */
static struct words environment_for(const char *queue)
{
    static const char *const withheld[] = { "TASK_TOKEN=",      "TRACEPARENT=",    "TASKWELL_ID=",
                                            "TASKWELL_TENANT=", "TASKWELL_QUEUE=", "TASKWELL_ATTEMPT=" };
    struct words environment = { 0 };
    char *named = string_format("TASKWELL_QUEUE=%s", queue);

    for (char **variable = environ; *variable != NULL; variable++) {
        bool passes = true;

        for (size_t i = 0; i < COUNT_OF(withheld); i++)
            passes &= string_after(*variable, withheld[i]) == NULL;
        if (passes)
            words_add(&environment, span_of(*variable));
    }
    words_add(&environment, span_of(named));
    free(named);
    return environment;
}

/* No further than needed, since the programs inherit the limit. */
static void make_room_for(int64_t jobs)
{
    rlim_t needed = (rlim_t)(jobs * DESCRIPTORS_FOR_JOB + OTHER_DESCRIPTORS);
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MIN(needed, limit.rlim_max), limit.rlim_max });
}

static bool can_run(const char *path)
{
    struct stat status;

    return strchr(path, '/') != NULL && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

static enum verdict work(const struct cli_options *options, const char *path)
{
    struct command command = { .timeout = options->timeout, .isolation = ISOLATION_NONE, .at_home = true };
    struct words environment = environment_for(options->words[0]);

    words_add(&command.argv, span_of(path));
    for (size_t i = 2; i < options->word_count; i++)
        words_add(&command.argv, span_of(options->words[i]));
    make_room_for(options->concurrency);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, exit statuses are lost. */
    outlets_open();

    enum verdict verdict = shift_work(options, options->words[0], &command, &environment);
    outlets_close();
    words_free(&command.argv);
    words_free(&environment);
    return verdict;
}

enum verdict cli_work(struct remote *remote, const struct cli_options *options)
{
    struct problem problem;

    (void)remote;
    if (options->word_count < 2)
        return report_usage("Try `taskwell work mail -- ./send-mail`.", "work needs a queue and a program");
    if (!draft_check_queue(span_of(options->words[0]), &problem))
        return report_usage(NULL, "%s", problem.detail);
    if (options->concurrency > MOST_CONCURRENCY)
        return report_usage(NULL, "--concurrency may be at most %d", MOST_CONCURRENCY);
    if (options->lease < SECOND || options->lease > HOUR)
        return report_usage(NULL, "--lease must be from 1s to 1h");
    if (options->timeout == 0)
        return report_usage("Without it, a run has no time limit.", "--timeout must be more than 0");

    const char *program = options->words[1], *folders = getenv("PATH");
    char *path = search_path_find_in(folders ? folders : SEARCH_PATH, program);
    enum verdict verdict =
        can_run(path) ? work(options, path)
                      : report_usage("Name an executable file by its path, such as ./job, or one in PATH.",
                                     "program \"%s\" is missing or cannot be run", program);
    free(path);
    return verdict;
}
