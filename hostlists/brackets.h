/* One word with ranges in brackets, such as `r[1-4]n[01-16,20]`, and the words it stands for. */
#ifndef HOSTLISTS_BRACKETS_H
#define HOSTLISTS_BRACKETS_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

struct brackets;

/* Takes `length` bytes of `word`. Brackets around an IPv6 address stay. NULL on failure. */
struct brackets *brackets_parse(const char *word, size_t length, struct error *err);
void brackets_free(struct brackets *brackets); /* accepts NULL */

/* Found by arithmetic, with repeats counted. Anything from UINT32_MAX up reads as that. */
uint64_t brackets_count(const struct brackets *brackets);

/* The next word, or NULL. The last bracket counts fastest. Valid until the next call. */
const char *brackets_next(struct brackets *brackets);

/* A word and `more` after it, in each of which the digit before `end` has grown by `step`. */
struct digit_run {
    size_t end;
    unsigned step;
    unsigned more;
};

/* The run that starts at the last word returned, which stays as it is. The next word follows it. */
struct digit_run brackets_take_run(struct brackets *brackets);

#endif
