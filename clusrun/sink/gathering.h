/* What the formats share that wait for all nodes, and then show equal outputs once. */
#ifndef SINK_GATHERING_H
#define SINK_GATHERING_H

#include "clusrun/sink/likeness.h"
#include "clusrun/sink/screen.h"

/* A format's own struct may begin with it, and then use the functions of screen.h too. */
struct gathering {
    struct screen screen;
    const struct display *display;
    struct archive *archive;
    struct grouping answers;    /* by stdout and outcome */
    struct grouping complaints; /* by stderr, of the nodes that have any */
};

struct gathering *gathering_new(size_t size, const struct display *display, struct console console);

/* Moves a stream of the task from the screen to the archive. Always sets `text`. */
bool gathering_keep(struct gathering *gathering, const struct task *task, enum stream stream,
                    const struct text **text, struct error *err);

bool gathering_add_complaint(struct gathering *gathering, const struct task *task,
                             struct error *err);

/* Shows each of the answers or the complaints under a header, on that stream. */
bool gathering_show(struct gathering *gathering, enum stream stream, struct error *err);

/* Shows the complaints, and flushes. */
bool gathering_finish(struct gathering *gathering, struct error *err);

/* These fit struct sink_type. The first adds both the answer and the complaint. */
bool gathering_end(void *self, const struct task *task, const struct result *result,
                   struct error *err);
void gathering_free(void *self); /* frees `self` too */

#endif
