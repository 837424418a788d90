/* Numbers and durations as users type them. */
#ifndef COMMON_NUMBER_H
#define COMMON_NUMBER_H

#include "common/error.h"

#include <stdint.h>

/* Decimal digits only, from `least` to `most`. */
bool number_parse(const char *text, uint64_t least, uint64_t most, uint64_t *value,
                  struct error *err);

/* `10`, `250ms`, `1.5s`, `2m`, `1h` or `3d`, up to ten years; rounded up to milliseconds. */
bool duration_parse(const char *text, uint64_t *milliseconds, struct error *err);

#endif
