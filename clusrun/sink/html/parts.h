/* What the page of a run and the page of a comparison share, report.css and report.js included. */
#ifndef SINK_HTML_PARTS_H
#define SINK_HTML_PARTS_H

#include "clusrun/model/task.h"
#include "clusrun/sink/archive.h"
#include "clusrun/sink/html/page.h"

/* Bytes of output, so that a browser can still open the page. */
enum {
    PAGE_MOST_IN_ALL = 8 << 20,
    PAGE_MOST_OF_ONE = 256 << 10,
    PAGE_LEAST_OF_ONE = 256
};

struct page parts_page(const char *title); /* borrows the title */

void parts_add_time(struct buffer *out, int64_t wall_ms); /* `, started TIME`, or nothing for 0 */

/* The filter, the map of nodes and perhaps the plot of durations, which the script fills. */
void parts_add_views(struct buffer *out, bool has_plot);

/* The groups go between the first and the last, and each ends with </section>. */
void parts_begin_groups(struct buffer *out, const char *heading, bool has_majority);
void parts_begin_group(struct buffer *out, size_t place, const char *kind, const char *label);
void parts_end_groups(struct buffer *out);

/* A text of more than `share` bytes loses its middle. Fails if it cannot be read. */
bool parts_add_output(struct buffer *out, const struct text *text, enum stream stream,
                      uint64_t share, struct error *err);

#endif
