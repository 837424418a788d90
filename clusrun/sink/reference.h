/* What --against names: the output that the diff format takes for the right one. */
#ifndef SINK_REFERENCE_H
#define SINK_REFERENCE_H

#include "clusrun/sink/formats.h"
#include "common/buffer.h"

struct reference {
    const char *name; /* as it was given */
    bool is_node;
    struct buffer text; /* of a file */
};

/*
 * Sets display->against from its view, and does nothing without --against. A file is read now and
 * only once, so it may be a pipe. Fails on bad input.
 */
bool reference_load(struct display *display, bool is_sweep, struct error *err);
void reference_free(struct reference *reference); /* accepts NULL */

#endif
