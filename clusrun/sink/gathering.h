/* What the formats share that wait for all nodes, and then show equal outputs once. */
#ifndef SINK_GATHERING_H
#define SINK_GATHERING_H

#include "clusrun/sink/likeness.h"
#include "clusrun/sink/screen.h"

/* A format's own struct may begin with this in place of a screen. */
struct gathering {
    struct screen screen;
    struct archive *archive;
    struct grouping by_stdout; /* and by outcome */
    struct grouping by_stderr; /* of the nodes that wrote to it */
};

/* Moves a stream of the task from the screen to the archive. Always sets `text`. */
bool gathering_keep(struct gathering *gathering, const struct task *task, enum stream stream,
                    const struct text **text, struct error *err);

bool gathering_add_stderr(struct gathering *gathering, const struct task *task, struct error *err);

/* Shows each group's text under a header, on that stream. */
bool gathering_show(struct gathering *gathering, enum stream stream, struct error *err);

bool gathering_finish(struct gathering *gathering, struct error *err); /* shows stderr; flushes */

/* These fit struct format_type. gathering_end adds the task to both groupings. */
void gathering_init(void *self);
bool gathering_end(void *self, const struct task *task, const struct result *result,
                   struct error *err);
void gathering_free(void *self); /* frees `self` too */

#endif
