/* task/delivery/digest.h - the bytes that a delivery sends, and the names that SHA-256 gives them. Pure. */
#pragma once

#include "task/step.h"

/* The same on every host and in every version: orders in doubt are found again by it. */
void digest_key(char key[static KEY_DIGITS + 1], const struct task *task);

/* The key of a retry that must not keep its task's, where the draft has no payload to draw one from. */
void digest_next_key(char key[static KEY_DIGITS + 1], const struct task *task);

void digest_text(char digits[static KEY_DIGITS + 1], struct span text);

/* The first digits of the SHA-256 of what a send carries. */
void digest_request(char digits[static KEY_DIGITS + 1], const struct supplier *supplier, struct span payload);

bool request_is_json(const struct supplier *supplier);

/* The payload itself, or for a type that is not JSON the contents of its string, decoded into `scratch`. */
struct span request_body(const struct supplier *supplier, struct span payload, struct buffer *scratch);
