/* unit/delivery_trial.h - one delivery under a made-up clock, treated as run/ and the store treat it. */
#pragma once

#include "settings/settings.h"
#include "task/kind.h"

#define TRIAL_SECRET "sk/live+0123456789"

#define TRIAL_CALLBACKS "callback_secret = env:TRIAL_AUTH\n"

/* The order that the store offers as a control. */
#define TRIAL_CONTROL_ID "other-tenants-order"
#define TRIAL_CONTROL_REPLY "{\"order_id\": \"" TRIAL_CONTROL_ID "\", \"supplier_order_id\": \"S-other\"}"

struct trial {
    struct settings *settings;
    struct task *task;
    struct step step; /* the latest, but for a refusal */
    usec now;         /* the true time */
    usec wall_ahead, latest_ahead;
    enum leaving leaving;
    uint32_t dice;
    bool throttled; /* no call is allowed now */
    bool has_token;
};

/* The supplier "acme" with these settings besides a header that holds TRIAL_SECRET, and a `url` if they have
 * none. */
struct settings *trial_settings(const char *supplier);

/* A queued task of the tenant "default" for the order "7". The settings are borrowed. */
void trial_begin(struct trial *trial, struct settings *settings);
void trial_end(struct trial *trial);

/* Puts a task with these members, besides its id, kind and supplier, in its place. */
void trial_redraft(struct trial *trial, const char *members);

/* Gives a waiting task a slot, no earlier than it is due. */
void trial_claim(struct trial *trial);

bool trial_is_doing(const struct trial *trial, enum action_type action);
void trial_observe(struct trial *trial, struct observation seen);

/* Answers ACTION_FIND_CONTROL. */
void trial_offer_control(struct trial *trial, bool exists);

/* Its worker vanishes, and another takes it over. */
void trial_crash(struct trial *trial);

void trial_cancel(struct trial *trial);
void trial_step_clock(struct trial *trial, usec step);

/* Marks the open task as the store does when it finds itself rewound. */
void trial_rewind(struct trial *trial);

/* Returns the code of the refusal, or NULL. */
const char *trial_resolve(struct trial *trial, struct resolution resolution);

/* Gives it a callback's body, as run/ does. Returns NULL if it changed the task, else why it did not. */
const char *trial_call_back(struct trial *trial, const char *body);

/* Goes on with the retry of the finished task. */
void trial_retry(struct trial *trial);

bool trial_needs_person(const struct trial *trial);

/* What the task shows at a JSON Pointer below "delivery", or "". Good until the next call. */
const char *trial_shows(const struct trial *trial, const char *pointer);

/* The highest number that it shows. */
int64_t trial_last_attempt(const struct trial *trial);
