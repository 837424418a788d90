/* The formats under --since, which have a comparison in their display. */
#ifndef SINK_SINCE_H
#define SINK_SINCE_H

#include "clusrun/sink/screen.h"

/* These two take the place of diff and html, and show the comparison itself. */
extern const struct format_type since_diff_format, since_html_format;

/* A sink that passes on only the nodes that differ. It frees `format` with itself. */
struct sink since_around(struct sink format, const struct comparison *comparison);

#endif
