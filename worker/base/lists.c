#include "base/lists.h"

#include <stdlib.h>

#include "base/memory.h"

void words_add(struct words *words, struct span word)
{
    words->items = memory_resize(words->items, words->count + 2, sizeof *words->items);
    words->items[words->count++] = span_copy(word);
    words->items[words->count] = NULL;
}

void words_free(struct words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){ 0 };
}

bool words_have(const struct words *words, struct span word)
{
    for (size_t i = 0; i < words->count; i++)
        if (span_is(word, words->items[i]))
            return true;
    return false;
}

void numbers_add(struct numbers *numbers, int64_t number)
{
    numbers->items = memory_resize(numbers->items, numbers->count + 1, sizeof number);
    numbers->items[numbers->count++] = number;
}

bool numbers_have(const struct numbers *numbers, int64_t number)
{
    for (size_t i = 0; i < numbers->count; i++)
        if (numbers->items[i] == number)
            return true;
    return false;
}
