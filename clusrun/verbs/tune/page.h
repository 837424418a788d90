/* The page of a LINPACK tuning: its result, plots of the trials and the nodes, and HPL.dat. */
#ifndef VERBS_TUNE_PAGE_H
#define VERBS_TUNE_PAGE_H

#include "common/buffer.h"

#include <jansson.h>

/* `outcome` is a tune.json. It is not trusted: any member may be missing or of another type. */
void tuning_page(struct buffer *out, const json_t *outcome);

#endif
