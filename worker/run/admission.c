#include "run/admission.h"

#include <assert.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "run/private.h"
#include "run/queue.h"

/* Slower commits wait for the disk, and there a smaller batch does no harm. */
#define QUICK_COMMIT (2 * MILLISECOND)

enum { SMALLEST_HALF = 4 };

struct admission {
    struct runner *runner;
    struct segment *segment;
    unsigned seat;

    TAILQ_HEAD(, applicant) waiting; /* by deadline */
    size_t waiting_count;
    struct event *alarm;
    bool queue_is_next;
    bool leaves_queue; /* to the worker whose turn it is */

    uint64_t commit;  /* numbers the commit that is to be filled next */
    unsigned offered; /* slots that its saves give up */

    unsigned promised; /* to the riders of the commit under way */
    int *kept;         /* the slots that are there for them so far */
    unsigned kept_count;
};

static struct applicant *next_applicant(struct admission *admission)
{
    struct applicant *applicant = TAILQ_FIRST(&admission->waiting);

    TAILQ_REMOVE(&admission->waiting, applicant, queue);
    admission->waiting_count--;
    return applicant;
}

static void publish_want(struct admission *admission)
{
    unsigned for_queue = admission->leaves_queue ? 0 : queue_demand(admission->runner->queue);

    slots_want(admission->segment, admission->seat, (unsigned)admission->waiting_count + for_queue);
}

static void admit(struct admission *admission, struct applicant *applicant, int slot)
{
    if (!applicant->admitted(applicant, slot))
        slots_release(admission->segment, admission->seat, slot);
}

bool admission_try(struct admission *admission, struct applicant *applicant)
{
    int slot = admission->waiting_count > 0 ? SLOT_NONE : slots_take(admission->segment, admission->seat);

    if (slot != SLOT_NONE)
        admit(admission, applicant, slot);
    return slot != SLOT_NONE;
}

/* Returns false if there was no slot. */
static bool admit_first(struct admission *admission)
{
    int slot = slots_take(admission->segment, admission->seat);

    if (slot != SLOT_NONE)
        admit(admission, next_applicant(admission), slot);
    return slot != SLOT_NONE;
}

static void admit_waiting(struct admission *admission)
{
    while (admission->waiting_count > 0 && admit_first(admission))
        continue;
}

static void set_alarm(struct admission *admission)
{
    if (admission->waiting_count > 0 && !evtimer_pending(admission->alarm, NULL)) {
        struct timeval delay = clock_timeval(TAILQ_FIRST(&admission->waiting)->deadline - clock_monotonic());
        evtimer_add(admission->alarm, &delay);
    }
}

static void turn_away(struct admission *admission, usec time)
{
    while (admission->waiting_count > 0 && TAILQ_FIRST(&admission->waiting)->deadline <= time) {
        struct applicant *applicant = next_applicant(admission);
        applicant->turned_away(applicant);
    }
}

static void on_alarm(evutil_socket_t socket, short what, void *arg)
{
    struct admission *admission = arg;

    (void)socket, (void)what;
    admit_waiting(admission);
    turn_away(admission, clock_monotonic());
    set_alarm(admission);
    publish_want(admission);
}

void admission_wait(struct admission *admission, struct applicant *applicant)
{
    applicant->deadline = clock_monotonic() + admission->runner->server->admission_wait;
    TAILQ_INSERT_TAIL(&admission->waiting, applicant, queue);
    admission->waiting_count++;
    set_alarm(admission);
    publish_want(admission);
}

size_t admission_waiting(const struct admission *admission)
{
    return admission->waiting_count;
}

void admission_review(struct admission *admission)
{
    /* With work in the queue the slots are shared out when the next commit is filled. */
    if (queue_demand(admission->runner->queue) == 0)
        admit_waiting(admission);
    store_nudge(admission->runner->store);
    publish_want(admission);
}

uint64_t admission_offer(struct admission *admission)
{
    admission->offered++;
    return admission->commit;
}

bool admission_has_enough_offers(const struct admission *admission)
{
    const struct runner *runner = admission->runner;

    return admission->offered >= MAX(runner->server->max_active / 2, SMALLEST_HALF) &&
           store_commit_time(runner->store) < QUICK_COMMIT;
}

void admission_withdraw(struct admission *admission, uint64_t offer)
{
    admission->offered -= offer == admission->commit;
}

void admission_release(struct admission *admission, int slot)
{
    if (admission->kept_count < admission->promised)
        admission->kept[admission->kept_count++] = slot;
    else
        slots_release(admission->segment, admission->seat, slot);
}

/* Each serves one more, on credit if there is some, and returns false if it could not. */
static bool serve_applicant(struct admission *admission, unsigned *credit)
{
    if (admission->waiting_count == 0)
        return false;
    if (TAILQ_FIRST(&admission->waiting)->wants_no_promise) {
        if (admit_first(admission))
            return true;
        *credit -= *credit > 0; /* lets one slot come free for it */
        return false;
    }
    if (*credit == 0)
        return admit_first(admission);

    struct applicant *applicant = next_applicant(admission);
    if (applicant->admitted(applicant, SLOT_PROMISED)) {
        admission->promised++;
        --*credit;
    }
    return true;
}

static bool serve_queue(struct admission *admission, unsigned *credit)
{
    struct queue *queue = admission->runner->queue;

    if (*credit > 0) {
        if (!queue_reserve(queue))
            return false;
        --*credit;
    } else {
        int slot = queue_can_reserve(queue) ? slots_take(admission->segment, admission->seat) : SLOT_NONE;
        if (slot == SLOT_NONE)
            return false;
        if (!queue_reserve(queue)) {
            slots_release(admission->segment, admission->seat, slot);
            return false;
        }
        admission->kept[admission->kept_count++] = slot;
    }
    admission->promised++;
    return true;
}

static bool is_others_turn(struct admission *admission)
{
    struct runner *runner = admission->runner;
    bool has_work = admission->waiting_count > 0 || queue_demand(runner->queue) > 0;

    return has_work && store_commit_time(runner->store) < QUICK_COMMIT &&
           !slots_seek_turn(admission->segment, admission->seat);
}

void admission_fill_commit(struct admission *admission)
{
    admission->leaves_queue = is_others_turn(admission);

    unsigned owed = admission->offered > 0 ? slots_owed(admission->segment, admission->seat) : 0;
    unsigned credit = admission->offered > owed ? admission->offered - owed : 0;
    bool queue_goes_on = !admission->leaves_queue, applicants_go_on = true;

    admission->offered = 0;
    admission->commit++;
    while (queue_goes_on || applicants_go_on) {
        bool for_queue = queue_goes_on && (admission->queue_is_next || !applicants_go_on);
        bool served = for_queue ? serve_queue(admission, &credit) : serve_applicant(admission, &credit);
        *(for_queue ? &queue_goes_on : &applicants_go_on) = served;
        if (served)
            admission->queue_is_next = !for_queue;
    }
    queue_send_claims(admission->runner->queue);
    publish_want(admission);
}

int admission_take_promised(struct admission *admission)
{
    assert(admission->kept_count > 0);
    admission->promised--;
    return admission->kept[--admission->kept_count];
}

void admission_close_commit(struct admission *admission)
{
    admission->promised = 0;
    while (admission->kept_count > 0)
        slots_release(admission->segment, admission->seat, admission->kept[--admission->kept_count]);
}

struct admission *admission_new(struct runner *runner)
{
    struct admission *admission = memory_new(1, sizeof *admission);

    admission->runner = runner;
    admission->segment = runner->setup.segment;
    admission->seat = runner->setup.seat;
    admission->kept = memory_new((size_t)runner->server->max_active, sizeof *admission->kept);
    admission->alarm = memory_require(evtimer_new(runner->setup.loop, on_alarm, admission));
    TAILQ_INIT(&admission->waiting);
    return admission;
}

void admission_refuse_all(struct admission *admission)
{
    turn_away(admission, FOREVER);
}

void admission_free(struct admission *admission)
{
    event_free(admission->alarm);
    free(admission->kept);
    free(admission);
}
