#include "master/cli/await_file.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/lists.h"
#include "master/cli/await.h"
#include "master/cli/show.h"
#include "task/draft.h"

struct tally {
    int64_t all, by_verdict[VERDICT_OPEN + 1];
    enum verdict worst;
};

/* False at the end of the file. */
static bool read_some(FILE *file, struct words *ids)
{
    char line[DRAFT_MAX_ID + sizeof "\n"];

    *ids = (struct words){ 0 };
    while (ids->count < REMOTE_AT_ONCE && fgets(line, sizeof line, file) != NULL)
        words_add(ids, (struct span){ line, strcspn(line, "\n") });
    return ids->count > 0;
}

static void note_end(struct tally *tally, const struct cli_options *options, const struct errand *errand)
{
    enum verdict verdict = errand->reply ? await_verdict(errand->reply) : report_problem(&errand->problem);

    if (errand->reply != NULL && options->value[FLAG_JSON])
        show_json(errand->reply->raw);
    tally->by_verdict[verdict]++;
    tally->worst = report_worse(tally->worst, verdict);
    report_progress(++tally->all, "finished");
}

enum verdict await_file(struct remote *remote, const struct cli_options *options, FILE *ids)
{
    usec deadline = await_deadline(options);
    struct tally tally = { 0 };

    if (fseek(ids, 0, SEEK_SET) != 0 || ferror(ids)) {
        report("could not keep the ids to wait for: %s", strerror(errno));
        return VERDICT_OPEN;
    }
    for (struct words some; tally.worst != VERDICT_UNAVAILABLE && read_some(ids, &some); words_free(&some)) {
        struct errand errands[REMOTE_AT_ONCE] = { 0 };

        await_tasks(remote, some.items, some.count, deadline, errands);
        for (size_t i = 0; i < some.count; i++) {
            if (tally.worst != VERDICT_UNAVAILABLE)
                note_end(&tally, options, &errands[i]);
            errand_free(&errands[i]);
        }
    }
    report_progress_end();
    if (!options->value[FLAG_JSON])
        printf("%" PRId64 " succeeded, %" PRId64 " failed or cancelled, %" PRId64 " unknown or still open.\n",
               tally.by_verdict[VERDICT_DONE], tally.by_verdict[VERDICT_FAILED],
               tally.by_verdict[VERDICT_OPEN]);
    return tally.worst;
}
