/* Finds the word that a mistyped one was meant to be. A plain value: set `typed`, then offer. */
#ifndef COMMON_SPELLING_H
#define COMMON_SPELLING_H

#include <stddef.h>

struct spelling {
    const char *typed;
    const char *nearest; /* one of the offered words, or NULL while none is close */
    size_t distance;
};

/* Letter case is ignored. A word that only lacks its ending counts as close. */
void spelling_offer(struct spelling *spelling, const char *word);

#endif
