/* unit/delivery_trial.h - one delivery under a made-up clock, treated as run/ and the store treat it. */
#pragma once

#include "settings/settings.h"
#include "task/kind.h"

#define TRIAL_SECRET "sk/live+0123456789"

struct trial {
    struct settings *settings;
    struct task *task;
    struct step step; /* the latest, but for a refusal */
    usec now;
    enum leaving leaving;
    uint32_t dice;
    bool progress_is_stored;
};

/* The supplier "acme" with these settings besides its `url` and a header that holds TRIAL_SECRET. */
struct settings *trial_settings(const char *supplier);

/* A queued task of the tenant "default" for the order "7". The settings are borrowed. */
void trial_begin(struct trial *trial, struct settings *settings);
void trial_end(struct trial *trial);

/* Gives a waiting task a slot, no earlier than it is due. */
void trial_claim(struct trial *trial);

void trial_observe(struct trial *trial, struct observation seen);

/* Its worker vanishes, and another takes it over. */
void trial_crash(struct trial *trial);

void trial_cancel(struct trial *trial);

/* Returns the code of the refusal, or NULL. */
const char *trial_resolve(struct trial *trial, enum resolve_action action, bool force);

/* Goes on with the retry of the finished task. */
void trial_retry(struct trial *trial);

bool trial_needs_person(const struct trial *trial);

/* What the task shows at a JSON Pointer below "delivery", or "". Good until the next call. */
const char *trial_shows(const struct trial *trial, const char *pointer);
