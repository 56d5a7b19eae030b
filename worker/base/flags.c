#include "base/flags.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const struct option *spelt_out(const struct option *known, const char *word)
{
    const char *name = string_after(word, "--");

    for (; name != NULL && known->name != NULL; known++)
        if (span_is((struct span){ name, strcspn(name, "=") }, known->name))
            return known;
    return NULL;
}

bool flags_parse(const struct option known[], int count, char *const words[], flag_fn *take, void *arg,
                 struct problem *problem)
{
    char **argv = memory_new((size_t)count + 2, sizeof *argv); /* getopt_long skips the first */
    bool good = true;

    for (int i = 0; i < count; i++)
        argv[i + 1] = words[i];
    optind = 0;
    for (int at = 1; good && getopt_long(count + 1, argv, "-:", known, NULL) != -1; at = optind) {
        const struct option *flag = spelt_out(known, argv[at]);

        if (optind == at) /* amid the letters of -abc */
            continue;
        if (flag == NULL)
            good = take(arg, optarg == argv[at] ? FLAG_IS_WORD : FLAG_IS_UNKNOWN, argv[at], problem);
        else if (flag->has_arg == no_argument && strchr(argv[at], '=') != NULL)
            good = problem_say(problem, "--%s takes no value", flag->name);
        else
            good =
                take(arg, flag->val, optind > at + 1 && string_after(optarg, "--") ? NULL : optarg, problem);
    }
    for (int at = optind; good && at <= count; at++) /* what follows -- */
        good = take(arg, FLAG_IS_WORD, argv[at], problem);
    free(argv);
    return good;
}
