/* Open MPI binds a rank to one core unless it is told otherwise, and all its threads with it. */
#ifndef MODEL_BINDING_H
#define MODEL_BINDING_H

#include "common/buffer.h"

/*
 * Appends one line's worth of shell text, ending in "; ", that leaves ranks unbound. It adds
 * nothing if `launch`, the user's text that starts them, has options for their placement.
 */
void binding_add_unbound(struct buffer *out, const char *launch);

#endif
