/* Sends a dialogue what a source makes, a piece at a time and as fast as the node takes it. */
#ifndef ACTION_PUMP_H
#define ACTION_PUMP_H

#include "clusrun/action/dialogue.h"

struct pump;

struct pump_source {
    /* On another thread: appends about `size` bytes, and none at the end. */
    bool (*read)(void *source, size_t size, struct buffer *out, struct error *err);
    void (*free)(void *source);
};

/*
 * Takes over `source`. `sent`, unless NULL, is called after each piece, and with `is_last` at the
 * end; the source may be looked at in it. A source that fails stops the dialogue.
 */
struct pump *pump_start(const struct place *place, struct dialogue *dialogue,
                        const struct pump_source *type, void *source,
                        void (*sent)(void *owner, bool is_last), void *owner);
void pump_drained(struct pump *pump); /* accepts NULL */
void pump_free(struct pump *pump);    /* before the dialogue; accepts NULL */

#endif
