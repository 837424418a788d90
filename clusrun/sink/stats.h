/* What the format stats has found, for a caller that does not print it. */
#ifndef SINK_STATS_H
#define SINK_STATS_H

#include "common/table.h"

/*
 * In place of the sink's `finish`: adds to the set `names` the nodes whose number is no outlier.
 * Adds nothing, and returns false, if there are fewer than `least` numbers to compare.
 */
bool stats_find_usual(void *self, size_t least, struct table *names);

#endif
