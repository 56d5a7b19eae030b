/* task/delivery/shown.h - what a supplier's pointers find in a body. Pure. */
#pragma once

#include "base/json.h"
#include "catalog/supplier.h"

/* Each value is NULL if its pointer is empty, or leads to null or to nothing. */
struct shown {
    struct json *root; /* NULL unless the body is JSON, bad text in its strings aside */
    const struct json *order;
    const struct json *order_id, *key, *reference, *status; /* within the order */
    struct buffer mended;
};

/* Borrows the body. `order_at` is the pointer to the order, or NULL if that is all of it. */
struct shown shown_in(const struct supplier *supplier, const char *order_at, struct span body);
void shown_free(struct shown *shown);

/* Whether it shows a key that is not this one, which is given as it was sent. */
bool shown_has_other_key(const struct shown *shown, const char *key);

bool shown_has_other_order_id(const struct shown *shown, const char *order_id);

/* Whether it is correlated with the order that has this key and id. */
bool shown_is_order(const struct supplier *supplier, const struct shown *shown, const char *key,
                    const char *order_id);

/* Whether the pointer leads to null, or past the end of an array. An error has some other shape. */
bool shown_has_nothing_at(const struct shown *shown, const char *pointer);

/* A string's contents, or a number or a truth value as it was written. To free; NULL for anything else. */
char *shown_text(const struct json *value);
