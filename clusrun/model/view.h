/* How the user asked for a run to be shown. A plain value. */
#ifndef MODEL_VIEW_H
#define MODEL_VIEW_H

#include <stdbool.h>

enum color {
    COLOR_AUTO,
    COLOR_ALWAYS,
    COLOR_NEVER
};

enum progress_choice {
    PROGRESS_AUTO,
    PROGRESS_ALWAYS,
    PROGRESS_NEVER
};

struct view {
    const char *format;  /* prefix when NULL */
    const char *against; /* the file or node that diff compares with, or NULL */
    bool no_prefix;
    bool has_timestamps;
    bool failures_only;    /* formats get only the nodes that are not ok */
    bool no_summary;       /* nor the lines of our own that go with it; also set by failures_only */
    bool sums_up_failures; /* the exception to no_summary: they are shown if a node is not ok */
    enum color color;
    enum progress_choice progress;
    bool verbose;
};

static inline bool view_sums_up(const struct view *view, bool has_failure)
{
    return !view->no_summary || (view->sums_up_failures && has_failure);
}

#endif
