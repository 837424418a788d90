/* The part of a run's page that shows its nodes by step. */
#ifndef SINK_HTML_STEP_TABLE_H
#define SINK_HTML_STEP_TABLE_H

#include "clusrun/model/tally.h"

/* A row a step: how many nodes have done it, and which were left there. Nothing without steps. */
void step_table_add(struct buffer *out, const struct tally *tally);

#endif
