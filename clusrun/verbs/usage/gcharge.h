/* Commands for the Gold allocation manager, which has rates of its own. */
#ifndef VERBS_USAGE_GCHARGE_H
#define VERBS_USAGE_GCHARGE_H

#include "clusrun/verbs/usage/use.h"
#include "common/buffer.h"

/* Appends a line for each mix of CPU and GPU type in `use`. `discount` may be NULL. */
void gcharge_write(struct buffer *out, const struct use *use, const char *discount);

#endif
