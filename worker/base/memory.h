/* base/memory.h - allocation that cannot fail. A process without memory aborts, and recovery takes over. */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Passes on what a library allocated, and aborts if that is NULL. */
void *memory_require(void *allocated) __attribute__((returns_nonnull));
