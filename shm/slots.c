#include "shm/slots.h"

#include <string.h>
#include <time.h>

#include "shm/layout.h"

enum { SLOT_GIVEN = 1 << 16, NO_SEAT = WORKERS_MAX };

enum { ENOUGH_TO_SPLIT = 32, ROUND_OF_TURNS_US = 32000, TURN_LAPSE_US = 3000 };

/* Bells are rung after unlocking, since the woken worker may take our core and then want the lock. */
struct recipients {
    uint64_t seats[WORKERS_MAX / 64];
};

static void add_recipient(struct recipients *recipients, unsigned seat)
{
    recipients->seats[seat / 64] |= UINT64_C(1) << seat % 64;
}

static void unlock_and_ring(struct segment *segment, const struct recipients *recipients, enum bell bell)
{
    segment_unlock(segment);
    for (unsigned seat = 0, used = segment->seats_used; seat < used; seat++)
        if (recipients->seats[seat / 64] >> seat % 64 & 1)
            wakeup_send(segment, seat, bell);
}

static unsigned seat_of(const struct slot *slot)
{
    unsigned holder = slot->holder & ~(unsigned)SLOT_GIVEN;

    return holder == 0 ? NO_SEAT : holder - 1;
}

static void set_truth(atomic_uint *field, unsigned value)
{
    atomic_store_explicit(field, value, memory_order_release);
}

static unsigned wanted_by(const struct seat *seat)
{
    return seat->demand > seat->given ? seat->demand - seat->given : 0;
}

/* The slot that was freed last, so that a large table is touched only as far as it is needed. */
static int pop_free(struct segment *segment)
{
    if (sem_trywait(&segment->free_slots) != 0)
        return SLOT_NONE;
    int slot = segment->first_free;
    if (slot == SLOT_NONE)
        return (int)segment->slots_used++;
    segment->first_free = segment->slots[slot].next;
    return slot;
}

static void link_free(struct segment *segment, int slot)
{
    segment->slots[slot].next = segment->first_free;
    segment->first_free = slot;
}

static int pop_given(struct segment *segment, struct seat *seat)
{
    int slot = seat->first_given;

    seat->first_given = segment->slots[slot].next;
    seat->given--;
    return slot;
}

static void link_given(struct segment *segment, struct seat *seat, int slot)
{
    segment->slots[slot].next = seat->first_given;
    seat->first_given = slot;
    seat->given++;
}

static void give(struct segment *segment, unsigned seat, int slot, struct recipients *recipients)
{
    set_truth(&segment->slots[slot].holder, (seat + 1) | SLOT_GIVEN);
    link_given(segment, &segment->seats[seat], slot);
    segment->seats[seat].held++;
    add_recipient(recipients, seat);
}

/* Looks from the seat after `last` round to `last` itself, so that ties go to each in turn. */
static unsigned neediest(const struct segment *segment, unsigned last)
{
    unsigned used = segment->seats_used, best = NO_SEAT, number = last;

    for (unsigned step = 0; step < used; step++) {
        number = number + 1 < used ? number + 1 : 0;
        const struct seat *seat = &segment->seats[number];
        if (wanted_by(seat) > 0 && (best == NO_SEAT || seat->held < segment->seats[best].held))
            best = number;
    }
    return best;
}

static int64_t monotonic_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static unsigned whose_turn(struct segment *segment)
{
    if (segment->turn.lapses != 0 && monotonic_us() >= segment->turn.lapses)
        segment->turn.lapses = 0;
    return segment->turn.lapses != 0 ? segment->turn.seat : NO_SEAT;
}

bool slots_seek_turn(struct segment *segment, unsigned seat)
{
    struct turn *turn = &segment->turn;

    if (segment->slot_count >= ENOUGH_TO_SPLIT)
        return true;
    segment_lock(segment);
    int64_t now = monotonic_us();
    if (whose_turn(segment) ==
        NO_SEAT) /* Used up from the start, or slow tasks would win it anew each time. */
        *turn = (struct turn){ .seat = seat, .began = 0 };
    if (turn->seat == seat) {
        unsigned used = segment->seats_used, rivals = 0, next = seat;

        for (unsigned step = used - 1; step > 0; step--) {
            if (wanted_by(&segment->seats[(seat + step) % used]) > 0) {
                next = (seat + step) % used;
                rivals++;
            }
        }
        if (rivals > 0 && now - turn->began >= ROUND_OF_TURNS_US / (rivals + 1))
            *turn = (struct turn){ .seat = next, .began = now };
        turn->lapses = now + TURN_LAPSE_US;
    }
    bool ours = turn->seat == seat;
    segment_unlock(segment);
    return ours;
}

static void pass_on(struct segment *segment, unsigned seat, int slot, struct recipients *recipients)
{
    set_truth(&segment->slots[slot].digest, 0);
    segment->seats[seat].held--;

    unsigned heir = whose_turn(segment);
    if (heir == NO_SEAT || wanted_by(&segment->seats[heir]) == 0)
        heir = neediest(segment, seat);
    if (heir != NO_SEAT) {
        give(segment, heir, slot, recipients);
        return;
    }
    set_truth(&segment->slots[slot].holder, 0);
    link_free(segment, slot);
    sem_post(&segment->free_slots);
}

int slots_take(struct segment *segment, unsigned seat)
{
    struct seat *taker = &segment->seats[seat];
    int slot;

    segment_lock(segment);
    if (taker->given > 0) {
        slot = pop_given(segment, taker);
        taker->demand -= taker->demand > 0;
    } else {
        slot = pop_free(segment);
        taker->held += slot != SLOT_NONE;
    }
    if (slot != SLOT_NONE)
        set_truth(&segment->slots[slot].holder, seat + 1);
    segment_unlock(segment);
    return slot;
}

void slots_want(struct segment *segment, unsigned seat, unsigned count)
{
    struct seat *asker = &segment->seats[seat];
    struct recipients recipients = { 0 };
    int slot;

    segment_lock(segment);
    asker->demand = count;
    while (asker->given > count)
        pass_on(segment, seat, pop_given(segment, asker), &recipients);
    while (asker->given < count && (slot = pop_free(segment)) != SLOT_NONE)
        give(segment, seat, slot, &recipients);
    unlock_and_ring(segment, &recipients, WAKEUP_SLOTS);
}

void slots_release(struct segment *segment, unsigned seat, int slot)
{
    struct recipients recipients = { 0 };

    segment_lock(segment);
    pass_on(segment, seat, slot, &recipients);
    unlock_and_ring(segment, &recipients, WAKEUP_SLOTS);
}

/* Whether the others have a fair use for `count` of the giver's slots: each may rise to what the giver is
 * left with, or to one. */
static bool others_deserve(const struct segment *segment, unsigned giver, unsigned count)
{
    unsigned left = segment->seats[giver].held - count, level = left > 0 ? left : 1, deserved = 0;

    for (unsigned number = 0, used = segment->seats_used; number < used; number++) {
        const struct seat *seat = &segment->seats[number];

        if (number != giver && seat->held < level)
            deserved += wanted_by(seat) < level - seat->held ? wanted_by(seat) : level - seat->held;
    }
    return deserved >= count;
}

static unsigned excess_of(const struct segment *segment, unsigned seat)
{
    unsigned least = 0, most = segment->seats[seat].held;
    while (least < most) {
        unsigned middle = (least + most + 1) / 2;

        if (others_deserve(segment, seat, middle))
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}

unsigned slots_owed(struct segment *segment, unsigned seat)
{
    segment_lock(segment);
    unsigned favoured = whose_turn(segment), owed = 0;
    if (favoured == NO_SEAT)
        owed = excess_of(segment, seat);
    else if (favoured != seat)
        owed = wanted_by(&segment->seats[favoured]);
    segment_unlock(segment);
    return owed;
}

static unsigned digest_of(const char *id)
{
    return segment_hash(id, SLOT_ID_ROOM) | 1;
}

static void copy_cut(char *to, const char *from, size_t room)
{
    *(char *)mempcpy(to, from, strnlen(from, room - 1)) = '\0';
}

void slots_label(struct segment *segment, int slot, const char *tenant, const char *id)
{
    struct slot_label *label = &segment->labels[slot];
    unsigned digest = digest_of(id);

    segment_lock(segment);
    segment->slots[slot].digest = 0;
    copy_cut(label->tenant, tenant, sizeof label->tenant);
    copy_cut(label->id, id, sizeof label->id);
    set_truth(&segment->slots[slot].digest, digest);
    segment_unlock(segment);
}

void slots_ring_holder(struct segment *segment, const char *tenant, const char *id)
{
    struct recipients recipients = { 0 };
    unsigned digest = digest_of(id);

    segment_lock(segment);
    for (unsigned slot = 0, used = segment->slots_used; slot < used; slot++) {
        const struct slot_label *label = &segment->labels[slot];

        if (segment->slots[slot].digest == digest && strncmp(label->id, id, SLOT_ID_ROOM - 1) == 0 &&
            strncmp(label->tenant, tenant, SLOT_TENANT_ROOM - 1) == 0)
            add_recipient(&recipients, seat_of(&segment->slots[slot]));
    }
    unlock_and_ring(segment, &recipients, WAKEUP_TASKS);
}

size_t slots_list(struct segment *segment, struct slot_view *views)
{
    size_t count = 0;

    segment_lock(segment);
    for (unsigned slot = 0, used = segment->slots_used; slot < used; slot++) {
        unsigned seat = seat_of(&segment->slots[slot]);
        if (seat == NO_SEAT)
            continue;

        struct slot_view *view = &views[count++];
        bool labelled = segment->slots[slot].digest != 0;
        view->pid = segment->seats[seat].pid;
        copy_cut(view->tenant, labelled ? segment->labels[slot].tenant : "", sizeof view->tenant);
        copy_cut(view->id, labelled ? segment->labels[slot].id : "", sizeof view->id);
    }
    segment_unlock(segment);
    return count;
}

static unsigned semaphore_value(struct segment *segment)
{
    int value = 0;

    sem_getvalue(&segment->free_slots, &value);
    return (unsigned)value;
}

unsigned slots_active(struct segment *segment)
{
    segment_lock(segment);
    unsigned active = segment->slot_count - semaphore_value(segment);
    segment_unlock(segment);
    return active;
}

void slots_forget(struct segment *segment, unsigned seat)
{
    segment->seats[seat].demand = 0;
    for (unsigned slot = 0; slot < segment->slots_used; slot++) {
        if (seat_of(&segment->slots[slot]) == seat) {
            segment->slots[slot].digest = 0;
            segment->slots[slot].holder = 0;
        }
    }
}

/* The caller rings every seat afterwards. */
void slots_recount(struct segment *segment)
{
    unsigned unheld = segment->slot_count;

    segment->first_free = SLOT_NONE;
    for (unsigned seat = 0; seat < segment->seats_used; seat++)
        segment->seats[seat].held = segment->seats[seat].given = 0;
    for (int slot = (int)segment->slots_used - 1; slot >= 0; slot--) {
        unsigned seat = seat_of(&segment->slots[slot]);

        if (seat == NO_SEAT) {
            link_free(segment, slot);
            continue;
        }
        unheld--;
        segment->seats[seat].held++;
        if (segment->slots[slot].holder & SLOT_GIVEN)
            link_given(segment, &segment->seats[seat], slot);
    }
    while (semaphore_value(segment) < unheld)
        sem_post(&segment->free_slots);
    while (semaphore_value(segment) > unheld)
        sem_trywait(&segment->free_slots);

    /* No slot stays free while a seat wants one. */
    struct recipients rung_anyway = { 0 };
    for (unsigned heir; unheld > 0 && (heir = neediest(segment, 0)) != NO_SEAT; unheld--)
        give(segment, heir, pop_free(segment), &rung_anyway);
}
