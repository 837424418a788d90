/* The nodes that stand out by their output, as the formats diff and stats would show them. */
#ifndef SINK_ODD_H
#define SINK_ODD_H

#include "clusrun/sink/formats.h"

enum {
    ODD_SINK_COUNT = 2
};

struct odd_finder;

struct odd_finder *odd_finder_new(const struct node *nodes, size_t count); /* borrows the nodes */
void odd_finder_free(struct odd_finder *finder);

/* ODD_SINK_COUNT sinks, which print nothing and belong to the finder. Play a run into them. */
const struct sink *odd_finder_sinks(const struct odd_finder *finder);

/*
 * Afterwards, adds the names of the nodes that got the command and are not usual. Usual is the
 * output of more than half of them; or else, if more than half printed a number, a number that is
 * no outlier; or else the commonest output. Fails if there is none of these.
 */
bool odd_finder_list(struct odd_finder *finder, struct strlist *names, struct error *err);

#endif
