#include "shm/slots.h"

#include <string.h>

#include "base/text.h"
#include "shm/layout.h"

static void set_truth(atomic_uint *field, unsigned value)
{
    atomic_store_explicit(field, value, memory_order_release);
}

static void push_free(struct segment *segment, int slot)
{
    segment->slots[slot].next = segment->first_free;
    segment->first_free = slot;
}

/* The slot that was freed last, so that a large table is touched only as far as it is needed. */
int slots_take(struct segment *segment, unsigned worker)
{
    if (sem_trywait(&segment->free_slots) != 0)
        return SLOT_NONE;

    int slot = segment->first_free;
    if (slot == SLOT_NONE)
        slot = (int)segment->slots_used++;
    else
        segment->first_free = segment->slots[slot].next;
    set_truth(&segment->slots[slot].holder, worker + 1);
    segment->workers[worker].held++;
    return slot;
}

void slots_release(struct segment *segment, int slot)
{
    segment->workers[segment->slots[slot].holder - 1].held--;
    set_truth(&segment->slots[slot].digest, 0);
    set_truth(&segment->slots[slot].holder, 0);
    push_free(segment, slot);
    sem_post(&segment->free_slots);
}

unsigned slots_free(struct segment *segment)
{
    int value = 0;

    sem_getvalue(&segment->free_slots, &value);
    return (unsigned)value;
}

unsigned slots_held(const struct segment *segment, unsigned worker)
{
    return segment->workers[worker].held;
}

struct demand *slots_demand(struct segment *segment, unsigned worker)
{
    return &segment->workers[worker].demand;
}

static bool is_needier(const struct worker_entry *one, const struct worker_entry *other)
{
    if ((one->demand.targets != 0) != (other->demand.targets != 0))
        return one->demand.targets != 0; /* any worker can serve the queue, but only one a submit */
    if (one->held != other->held)
        return one->held < other->held;
    return one->demand.served_at < other->demand.served_at;
}

int slots_rival(const struct segment *segment, unsigned worker)
{
    const struct worker_entry *rival = NULL;

    for (unsigned number = 0, used = segment->main->workers_used; number < used; number++) {
        const struct worker_entry *other = &segment->workers[number];

        if (number != worker && other->demand.submits + other->demand.queued + other->demand.limited > 0 &&
            (rival == NULL || is_needier(other, rival)))
            rival = other;
    }
    return rival ? (int)(rival - segment->workers) : -1;
}

bool slots_are_moving(const struct segment *segment)
{
    for (unsigned number = 0, used = segment->main->workers_used; number < used; number++)
        if (segment->workers[number].demand.is_committing)
            return true;
    return false;
}

static unsigned digest_of(const char *id)
{
    return (unsigned)string_hash(id) | 1;
}

static void copy_cut(char *to, const char *from, size_t room)
{
    *(char *)mempcpy(to, from, strnlen(from, room - 1)) = '\0';
}

void slots_label(struct segment *segment, int slot, const char *tenant, const char *id)
{
    struct slot_label *label = &segment->labels[slot];

    set_truth(&segment->slots[slot].digest, 0);
    atomic_signal_fence(memory_order_seq_cst);
    copy_cut(label->tenant, tenant, sizeof label->tenant);
    copy_cut(label->id, id, sizeof label->id);
    set_truth(&segment->slots[slot].digest, digest_of(id));
}

int slots_holder(const struct segment *segment, const char *tenant, const char *id)
{
    unsigned digest = digest_of(id);

    for (unsigned slot = 0, used = segment->slots_used; slot < used; slot++) {
        const struct slot_label *label = &segment->labels[slot];

        if (segment->slots[slot].digest == digest && strncmp(label->id, id, SLOT_ID_ROOM - 1) == 0 &&
            strncmp(label->tenant, tenant, SLOT_TENANT_ROOM - 1) == 0)
            return (int)segment->slots[slot].holder - 1;
    }
    return -1;
}

size_t slots_list(const struct segment *segment, struct slot_view *views)
{
    size_t count = 0;

    for (unsigned slot = 0, used = segment->slots_used; slot < used; slot++) {
        if (segment->slots[slot].holder == 0)
            continue;

        struct slot_view *view = &views[count++];
        bool labelled = segment->slots[slot].digest != 0;
        view->pid = segment->workers[segment->slots[slot].holder - 1].pid;
        copy_cut(view->tenant, labelled ? segment->labels[slot].tenant : "", sizeof view->tenant);
        copy_cut(view->id, labelled ? segment->labels[slot].id : "", sizeof view->id);
    }
    return count;
}

void slots_forget(struct segment *segment, unsigned worker)
{
    segment->workers[worker].demand = (struct demand){ 0 };
    for (unsigned slot = 0; slot < segment->slots_used; slot++) {
        if (segment->slots[slot].holder == worker + 1) {
            segment->slots[slot].digest = 0;
            segment->slots[slot].holder = 0;
        }
    }
}

void slots_recount(struct segment *segment)
{
    unsigned unheld = segment->slot_count;

    segment->first_free = SLOT_NONE;
    for (unsigned worker = 0; worker < segment->main->workers_used; worker++)
        segment->workers[worker].held = 0;
    for (int slot = (int)segment->slots_used - 1; slot >= 0; slot--) {
        unsigned holder = segment->slots[slot].holder;

        if (holder == 0) {
            push_free(segment, slot);
        } else {
            segment->workers[holder - 1].held++;
            unheld--;
        }
    }
    while (slots_free(segment) < unheld)
        sem_post(&segment->free_slots);
    while (slots_free(segment) > unheld)
        sem_trywait(&segment->free_slots);
}
