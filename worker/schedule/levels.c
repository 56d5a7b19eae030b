#include "schedule/levels.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"

/* A claim holds its slots until it is answered, so it asks for more only while it gets all it asks. */
enum { FIRST_CLAIM_SIZE = 4, MAX_CLAIM_SIZE = 1024 };

static bool is_same_level(const struct level_key *one, const struct level_key *other)
{
    return one->stage == other->stage && one->priority == other->priority &&
           strcmp(one->target, other->target) == 0 && strcmp(one->kind, other->kind) == 0 &&
           strcmp(one->tenant, other->tenant) == 0;
}

static const char *copy_name(char **room, const char *name)
{
    char *copy = *room;

    *room = stpcpy(copy, name) + 1;
    return copy;
}

static void level_new(struct levels *levels, struct lane *lane, const struct level_key *key, usec head)
{
    struct level *level =
        memory_new(1, sizeof *level + strlen(key->tenant) + strlen(key->kind) + strlen(key->target) + 3);
    const struct supplier *supplier = lane->target->supplier;
    bool asks_first = key->stage == STAGE_IN_DOUBT && supplier != NULL && supplier->query_url != NULL;
    char *room = level->names;

    level->levels = levels;
    level->lane = lane;
    level->key = *key;
    level->key.tenant = copy_name(&room, key->tenant);
    level->key.kind = copy_name(&room, key->kind);
    level->key.target = copy_name(&room, key->target);
    level->head = head;
    level->want = (struct want){ .lane = &lane->plan,
                                 .priority = key->priority,
                                 .purpose = asks_first ? PURPOSE_QUERY : PURPOSE_SEND,
                                 .untried = key->stage == STAGE_UNTRIED,
                                 .wanted = FIRST_CLAIM_SIZE,
                                 .has_more = true };
    LIST_INSERT_HEAD(&lane->levels, level, of_lane);
    TAILQ_INSERT_HEAD(&levels->all, level, all);
    levels->count++;
}

static void level_free(struct level *level)
{
    LIST_REMOVE(level, of_lane);
    TAILQ_REMOVE(&level->levels->all, level, all);
    level->levels->count--;
    free(level);
}

static void warn_of_waiting(struct levels *levels, const struct level_key *key)
{
    if (clock_monotonic() < levels->next_warning)
        return;
    levels->next_warning = clock_monotonic() + MINUTE;
    log_warn("LANE_NOT_CONFIGURED", "tenant", key->tenant, "kind", key->kind, "target",
             *key->target ? key->target : NULL, "note", "its tasks wait for a daemon that has its settings");
}

void levels_note(struct levels *levels, struct lane *lane, const struct level_key *key, usec head)
{
    struct level *level;

    /* News may be older than what is known, so it only ever moves the head forward. Claims move it back. */
    LIST_FOREACH (level, &lane->levels, of_lane) {
        if (is_same_level(&level->key, key)) {
            level->head = MIN(level->head, head);
            level->news = MIN(level->news, head);
            return;
        }
    }
    level_new(levels, lane, key, head);
}

bool levels_add(struct levels *levels, const struct level_key *key, usec head, bool allowed)
{
    struct lane *lane = lane_table_find(levels->lanes, key->tenant, key->kind, key->target);

    if (lane == NULL && allowed) {
        warn_of_waiting(levels, key);
        return false;
    }
    levels_note(levels, lane ? lane : lane_table_stray(levels->lanes), key, head);
    return true;
}

static void start_claimed(struct level *level, const struct write *write, const struct claim *claim,
                          const struct claimed *claimed)
{
    struct start start = { .task = claimed->task,
                           .grant = booking_next(&level->booking, level->lane),
                           .opening = { string_copy(claim->opening.progress), claim->opening.doubtful },
                           .commit = write->commit,
                           .rewinds = write->rewinds,
                           .asked_at = write->asked_at,
                           .notify_allowed = claimed->notify_allowed,
                           .stray = claim->stray };

    atomic_llong *queued = &counters_of(level->levels->grants->segment)->queued;

    *queued -= *queued > 0;
    start.grant.weight = claimed->weight;
    start.grant.grants->weight += claimed->weight;
    grant_take_slot(&start.grant);
    level->levels->start(level->levels->arg, &start);
}

void level_end_claim(struct level *level, const struct write *write, struct claim *claim,
                     enum write_outcome outcome, bool has_more)
{
    unsigned count = outcome == WRITE_COMMITTED ? claim->count : 0;

    for (unsigned i = 0; i < count; i++)
        start_claimed(level, write, claim, &claim->tasks[i]);
    for (unsigned i = count; i < claim->wanted; i++) {
        struct grant unused = booking_next(&level->booking, level->lane);

        grant_end(&unused);
    }
    free(claim->tasks);
    free(claim->opening.progress);

    if (outcome != WRITE_COMMITTED)
        return;
    level->head = MIN(claim->head, level->news);
    if (!has_more && level->news == FOREVER)
        level_free(level);
    else if (count == level->want.wanted)
        level->want.wanted = MIN(4 * count, MAX_CLAIM_SIZE);
}

struct claim level_begin_claim(struct level *level, struct opening opening)
{
    level->news = FOREVER;
    return (struct claim){
        .level = level->key,
        .head = level->head,
        .wanted = level->want.granted,
        /* Of those not yet tried, the newest has least in common with those that failed. */
        .newest = level->want.untried && level->lane->target->plan.down[PURPOSE_SEND],
        .stray = level->lane->is_stray,
        .opening = opening,
        .tasks = memory_new(level->want.granted, sizeof(struct claimed)),
    };
}

static void on_claimed(struct write *write, enum write_outcome outcome, const struct problem *problem)
{
    (void)problem;
    level_end_claim(write->arg, write, &write->claim, outcome, write->claim.count == write->claim.wanted);
}

struct write *level_claim(struct level *level, struct opening opening)
{
    level->claim = (struct write){ .type = WRITE_CLAIM,
                                   .claim = level_begin_claim(level, opening),
                                   .rides = true,
                                   .done = on_claimed,
                                   .arg = level };
    return &level->claim;
}

void levels_rotate(struct levels *levels)
{
    struct level *first = TAILQ_FIRST(&levels->all);

    TAILQ_REMOVE(&levels->all, first, all);
    TAILQ_INSERT_TAIL(&levels->all, first, all);
}

void levels_clear(struct levels *levels)
{
    for (struct level *level = TAILQ_FIRST(&levels->all), *next; level != NULL; level = next) {
        next = TAILQ_NEXT(level, all);
        level_free(level);
    }
}
