/*
 * The sinks that show a run to the user. Each is released with sink_free, and its display must
 * outlive it. They write to the console's descriptors and never close them.
 */
#ifndef SINK_FORMATS_H
#define SINK_FORMATS_H

#include "clusrun/model/meter.h"
#include "clusrun/model/sink.h"
#include "clusrun/model/view.h"

struct comparison;
struct reference;

/* What the formats know of a run. A plain value that borrows all it points to. */
struct display {
    struct view view;
    struct reference *against;      /* see sink/reference.h; or NULL */
    const struct comparison *since; /* see sink/comparison.h; or NULL */
    const char *run_id;
    const char *title;
    const struct strlist *steps; /* the names of a runbook's `steps`; else empty or NULL */
    const struct node *nodes;    /* by rank */
    size_t node_count;

    /* If set, the lines format names its nodes by this. It returns text to show, and to free. */
    char *(*fold)(void *context, const char *const *names, size_t count);
    void *fold_context;
};

struct console {
    int out;
    int err;
};

#define STANDARD_CONSOLE ((struct console){.out = 1, .err = 2})

/* Fails, listing the formats, unless `name` is one. NULL means the default. */
bool format_check(const char *name, struct error *err);

/* Whether it waits for all tasks and compares them, rather than show each by itself. */
bool format_compares(const char *name);

/* Whether it writes all fields of a result, so that its reader can tell rounds and indexes apart.
 */
bool format_is_complete(const char *name);

/*
 * The sink of display->view.format. Fails as format_check does, for html on a terminal, and for
 * stats with a comparison.
 */
bool format_open(const struct display *display, struct console console, struct sink *sink,
                 struct error *err);

struct progress_setup {
    size_t task_count;
    uint64_t timeout; /* of a task in milliseconds, or 0 */
    const struct meter *meter;
    bool reads_stdin; /* to pass it on to the nodes */
};

/* The progress line, if stderr is a terminal. It goes after the format and before the summary. */
struct sink progress_open(const struct view *view, struct progress_setup setup);

/*
 * The exit summary, which goes last among the sinks; view_sums_up may silence it.
 * `directory` is where the output is stored, or NULL, and must outlive the sink.
 */
struct sink summary_open(const struct view *view, struct console console, const char *directory);

#endif
