/* Numbers and durations, as users type and read them. */
#ifndef COMMON_NUMBER_H
#define COMMON_NUMBER_H

#include "common/error.h"

#include <stdint.h>

static inline uint64_t least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

/* The ending of a noun that follows `count`. */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

int compare_doubles(const void *one, const void *other); /* for qsort, in rising order */

/* Decimal digits only, from `lowest` to `highest`. */
bool number_parse(const char *text, uint64_t lowest, uint64_t highest, uint64_t *value,
                  struct error *err);

/* `10`, `250ms`, `1.5s`, `2m`, `1h` or `3d`, up to ten years; rounded up to milliseconds. */
bool duration_parse(const char *text, uint64_t *milliseconds, struct error *err);

#endif
