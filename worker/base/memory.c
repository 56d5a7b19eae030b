#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void *memory_require(void *allocated)
{
    if (allocated == NULL) {
        fputs("taskwell: out of memory\n", stderr);
        abort();
    }
    return allocated;
}

void *memory_new(size_t count, size_t size)
{
    return memory_require(calloc(count ? count : 1, size));
}

void *memory_resize(void *memory, size_t count, size_t size)
{
    return memory_require(reallocarray(memory, count ? count : 1, size));
}
