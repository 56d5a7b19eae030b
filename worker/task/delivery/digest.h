/* task/delivery/digest.h - the names that SHA-256 gives a delivery and the bytes that it sends. Pure. */
#pragma once

#include "task/step.h"

/* The same on every host and in every version: orders in doubt are found again by it. */
void digest_key(char key[static KEY_DIGITS + 1], const struct task *task);

/* The key as it is sent and shown. */
void digest_key_as(char key[static KEY_ROOM], const struct task *task, enum key_format format);

/* The key of a retry that must not keep its task's, where the draft has no payload to draw one from. */
void digest_next_key(char key[static KEY_DIGITS + 1], const struct task *task);

/* The key that the task's retry has if the task was refused. */
void digest_key_after_refusal(char key[static KEY_DIGITS + 1], const struct task *task);

void digest_text(char digits[static KEY_DIGITS + 1], struct span text);

/* The first digits of the SHA-256 of what a send carries. */
void digest_request(char digits[static KEY_DIGITS + 1], const struct supplier *supplier,
                    const struct task *task, enum key_format format);

/* digest_key(), to free. */
char *digest_key_copy(const struct task *task);

/* Whether callbacks will look for the task by its key, and the store does not have that yet. */
bool digest_key_is_owed(const struct supplier *supplier, const struct task *task);
