/* Lets every format show a sweep, though none knows of steps. */
#ifndef SINK_SWEEP_FORMAT_H
#define SINK_SWEEP_FORMAT_H

#include "clusrun/sink/formats.h"

/*
 * As format_open. In a sweep, a format that shows each task by itself sees step 7 on n1 as a node
 * `n1.7` (json has an `index` instead). One that compares tasks sees a job whose nodes are `step7`
 * and so on, since what sets steps apart is their index.
 */
bool sweep_format_open(const struct display *display, struct console console, struct sink *sink,
                       struct error *err);

#endif
