/* Decimal numbers from zero up, of any size. Nothing is ever rounded. */
#ifndef VERBS_USAGE_DECIMAL_H
#define VERBS_USAGE_DECIMAL_H

#include "common/error.h"

#include <stdint.h>

struct decimal;

struct decimal *decimal_new(uint64_t units, unsigned places); /* 1500 and 3 give 1.5 */
void decimal_free(struct decimal *number);                    /* accepts NULL */

/* Like `40`, `0.015` or `2.5e-5`, with up to 40 digits and an exponent up to 40. Else NULL. */
struct decimal *decimal_parse(const char *text, struct error *err);

void decimal_add(struct decimal *sum, const struct decimal *number);
struct decimal *decimal_times(const struct decimal *number, const struct decimal *factor);

bool decimal_is_above_one(const struct decimal *number);

/* With no exponent and no needless zero, so it is a JSON number too. To free(). */
char *decimal_text(const struct decimal *number);

#endif
