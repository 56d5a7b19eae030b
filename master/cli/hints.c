#include "master/cli/hints.h"

#include <string.h>

const char *hint_for_refusal(const char *verb, bool forced, const char *code)
{
    if (strcmp(code, "unsafe") == 0 && strcmp(verb, "retry") == 0)
        return "Look in the supplier's records, and at `taskwell flow`. Name the task with --force only if "
               "the order "
               "was not filled, and nothing was done to make up for it.";
    if (strcmp(code, "unsafe") == 0 && forced)
        return "Try `taskwell resolve query`, and read the task's attempts with `taskwell get`. If the "
               "supplier has told you that it will not act on the order, add --attempt with the highest "
               "number there.";
    if (strcmp(code, "unsafe") == 0)
        return "Try `taskwell resolve query` first. Add --force only once the supplier has told you that it "
               "does not have the order and will not act on it.";
    if (strcmp(code, "stale") == 0)
        return "A stale task is left as it is: it was sent, run or decided on since, and that may have "
               "worked. "
               "Read its attempts with `taskwell get`. If you still mean it, add --attempt with the highest "
               "number there.";
    return NULL;
}
