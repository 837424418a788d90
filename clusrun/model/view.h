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
    const char *format; /* prefix when NULL */
    bool no_prefix;
    bool no_summary;
    enum color color;
    enum progress_choice progress;
    bool verbose;
};

#endif
