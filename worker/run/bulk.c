#include "run/bulk.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "run/intake.h"
#include "run/periodic.h"
#include "run/requests.h"
#include "store/bulk_batch.h"

#define IDLE_PAUSE (5 * SECOND) /* until it finds an action that another worker has left */
#define TROUBLE_PAUSE (200 * MILLISECOND)
#define LONGEST_BATCH SECOND

struct asking {
    struct bulk_driver *driver;
    struct bulk_task *task;
};

struct bulk_driver {
    const struct intake *intake;
    int64_t lease;
    struct periodic exchanging;
    struct bulk_batch batch;
    struct asking askings[BULK_BATCH_SIZE];
    size_t asked, unanswered;
    bool is_asking; /* an answer that comes at once must not ask on */
    bool is_loaded; /* it counts as the store's load, so a worker that leaves brings its answers back first */
    bool met_trouble;
};

static void ask_on(struct bulk_driver *driver);

static void set_loaded(struct bulk_driver *driver, bool is_loaded)
{
    store_count_load(driver->intake->store, is_loaded - driver->is_loaded);
    driver->is_loaded = is_loaded;
}

static void refuse(struct bulk_task *task, const char *code, const char *detail)
{
    task->verdict = BULK_REFUSED;
    task->code = string_copy(code);
    task->detail = string_copy(utf8_is_text(span_of(detail)) ? detail : code);
}

static void on_answer(void *arg, const struct answer *answer)
{
    struct asking *asking = arg;
    struct bulk_driver *driver = asking->driver;
    const struct problem *problem = answer->problem;

    if (problem == NULL && driver->batch.action.verb == BULK_RETRY && !answer->created) {
        refuse(asking->task, "retried", "");
    } else if (problem == NULL) {
        asking->task->verdict = BULK_GRANTED;
    } else if (problem->status != 503 || strcmp(problem->code, "queue_full") == 0) {
        refuse(asking->task, problem->code, problem->detail);
        driver->met_trouble |= strcmp(problem->code, "not_unknown") == 0; /* it may have to be postponed */
    } else {
        asking->task->verdict = strcmp(problem->code, "commit_unknown") == 0 ? BULK_IN_DOUBT : BULK_NOT_ASKED;
        driver->asked = driver->batch.count;
        driver->met_trouble = true;
    }
    driver->unanswered--;
    if (!driver->is_asking)
        ask_on(driver);
}

static void ask(struct bulk_driver *driver, size_t index)
{
    struct bulk_batch *batch = &driver->batch;
    struct bulk_task *task = &batch->tasks[index];
    struct task_request request = { task->tenant, task->id, 0, on_answer, &driver->askings[index] };

    if (!task->is_there) {
        refuse(task, "not_found", "there is no such task");
        return;
    }
    if (task->has_moved) {
        refuse(task, "stale", "the task was run or resolved after the plan; look at it again");
        return;
    }
    driver->askings[index] = (struct asking){ driver, task };
    driver->unanswered++;
    switch (batch->action.verb) {
    case BULK_CANCEL:
        run_cancel(driver->intake, &request);
        break;
    case BULK_RETRY: {
        char *request_id = string_format("bulk-%lld", (long long)batch->bulk);

        run_retry(driver->intake, &request, request_id, batch->force);
        free(request_id);
        break;
    }
    case BULK_RESOLVE:
        run_resolve(driver->intake, &request,
                    &(struct resolution){ .action = batch->action.resolve,
                                          .note = batch->note,
                                          .actor = batch->actor,
                                          .force = batch->force,
                                          .has_attempt = task->has_attempt,
                                          .attempt = task->attempt,
                                          .in_bulk = true });
        break;
    }
}

/* Retries go one at a time, to keep their order. */
static bool may_ask(const struct bulk_driver *driver)
{
    return driver->asked < driver->batch.count &&
           (driver->batch.action.verb != BULK_RETRY || driver->unanswered == 0) &&
           (driver->asked == 0 || periodic_time_taken(&driver->exchanging) < LONGEST_BATCH);
}

static void ask_on(struct bulk_driver *driver)
{
    driver->is_asking = true;
    while (may_ask(driver))
        ask(driver, driver->asked++);
    driver->is_asking = false;
    if (driver->unanswered == 0)
        periodic_rest(&driver->exchanging, driver->met_trouble ? TROUBLE_PAUSE : 0);
}

static void on_exchanged(void *arg, const struct problem *problem)
{
    struct bulk_driver *driver = arg;

    set_loaded(driver, problem == NULL && driver->batch.count > 0);
    if (!driver->is_loaded) {
        periodic_rest(&driver->exchanging, driver->batch.count > 0 ? SECOND : IDLE_PAUSE);
        return;
    }
    driver->asked = 0;
    driver->met_trouble = false;
    ask_on(driver);
}

static void begin_exchange(void *arg)
{
    struct bulk_driver *driver = arg;
    const struct intake *intake = driver->intake;
    bool takes = intake->departure->why == LEAVING_NOT;

    if (takes || driver->batch.count > 0)
        store_exchange_bulk_batch(intake->store, intake->query_link, &driver->batch, driver->lease, takes);
}

struct bulk_driver *bulk_driver_new(const struct intake *intake, int64_t lease)
{
    struct bulk_driver *driver = memory_new(1, sizeof *driver);

    driver->intake = intake;
    driver->lease = lease;
    driver->batch.transaction.done = on_exchanged;
    driver->batch.transaction.arg = driver;
    periodic_init(&driver->exchanging, store_loop(intake->store), begin_exchange, driver);
    periodic_rest(&driver->exchanging, SECOND);
    return driver;
}

void bulk_driver_free(struct bulk_driver *driver)
{
    periodic_free(&driver->exchanging);
    bulk_batch_clear(&driver->batch);
    free(driver);
}

bool run_admit_bulk_request(const struct intake *intake, struct bulk_request *request,
                            struct problem *problem)
{
    request->store = intake->store;
    request->link = intake->query_link;
    return intake_has_room(intake, problem);
}

void run_notice_bulk_start(const struct intake *intake)
{
    periodic_hurry(&intake->bulk_driver->exchanging);
}
