/* base/lists.h - short lists that own their items. Both start out zeroed. */
#pragma once

#include "base/text.h"

struct words {
    char **items;
    size_t count;
};

struct numbers {
    int64_t *items;
    size_t count;
};

void words_add(struct words *words, struct span word);
void words_free(struct words *words);
bool words_have(const struct words *words, struct span word);
void numbers_add(struct numbers *numbers, int64_t number);
bool numbers_have(const struct numbers *numbers, int64_t number);
