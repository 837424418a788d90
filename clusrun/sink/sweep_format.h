/* Lets every format show a sweep, though none knows of indexes. */
#ifndef SINK_SWEEP_FORMAT_H
#define SINK_SWEEP_FORMAT_H

#include "clusrun/sink/formats.h"

/*
 * As format_open. In a sweep, a format that shows each task by itself sees index 7 on n1 as a node
 * `n1.7` (json has an `index` instead). One that compares tasks sees a run whose nodes are `step7`
 * and so on, since it is the index that sets them apart. `omitted` is as in struct round.
 */
bool sweep_format_open(const struct display *display, const struct sweep *sweep,
                       const bool *omitted, struct sink *sink, struct error *err);

#endif
