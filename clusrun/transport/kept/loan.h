/*
 * In the keeper: the connections that one call has asked for, and the channels on them. A loan is
 * served by an idle connection or a new login. It goes back to the store only if each of its
 * channels has ended; otherwise it closes, with the same effect on the node as without a keeper.
 */
#ifndef TRANSPORT_KEPT_LOAN_H
#define TRANSPORT_KEPT_LOAN_H

#include "clusrun/transport/kept/frames.h"
#include "clusrun/transport/kept/store.h"

struct loans;

/* The answers go to `frames`. No loan begins before loans_begin. `logs_in` comes for each login. */
struct loans *loans_new(uv_loop_t *loop, struct kept_store *store, struct frame_stream *frames,
                        uint64_t keep, void (*logs_in)(void *owner), void *owner);

/* With no `dialer`, each is declined for that `obstacle`. */
void loans_begin(struct loans *loans, struct dialer *dialer, const char *obstacle);

/* Takes a message about a connection or a channel. False if it is malformed. */
bool loans_take(struct loans *loans, struct frame frame);

bool loans_are_logging_in(const struct loans *loans);
void loans_free(struct loans *loans); /* ends them all; accepts NULL */

#endif
