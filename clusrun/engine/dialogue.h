/*
 * A conversation with /bin/sh on a node: pieces of shell text go in, and answers come out. Names
 * travel inside the pieces, so the login shell never sees them and no limit on commands applies.
 * It has the job's --sudo and --timeout. The rules of link.h hold for it.
 *
 * A piece runs with LC_ALL=C and umask 077, must `exit 0` for the result to be ok, and may use:
 *   $stage               a hidden name that nothing else has; left out of messages, also with
 * -NUMBER fail CAUSE           ends with CAUSE as the result's error; `complain` goes on instead
 *   try WHAT COMMAND...  fails with what COMMAND said, if that fails
 *   need TOOL...         fails if one is missing
 *   make_scratch [-x]    makes the directory $scratch, with -x where programs may be run
 *   undo                 to be redefined; like the removal of $scratch, it runs however it ends
 */
#ifndef ENGINE_DIALOGUE_H
#define ENGINE_DIALOGUE_H

#include "clusrun/engine/execution.h"

struct dialogue;

struct dialogue_events {
    void (*begun)(void *owner);
    void (*drained)(void *owner); /* all that was sent has been taken; may be NULL */
    /* Stdout goes to one of these two. Returning false pauses until dialogue_nudge. */
    void (*line)(void *owner, const char *line);
    bool (*data)(void *owner, const char *data, size_t size);
    bool (*remark)(void *owner, const char *data, size_t size); /* stderr; may be NULL */
    void (*ended)(void *owner, const struct result *result, bool link_broken);
};

struct dialogue *dialogue_start(const struct place *place, const struct dialogue_events *events,
                                void *owner);
void dialogue_close(struct dialogue *dialogue); /* accepts NULL */

const char *dialogue_stage(const struct dialogue *dialogue);

/* Takes over `piece`. The node reads ahead, so send nothing more until the piece has answered. */
void dialogue_say(struct dialogue *dialogue, char *piece);
void dialogue_send(struct dialogue *dialogue, const char *data, size_t size);
void dialogue_end_input(struct dialogue *dialogue);

void dialogue_nudge(struct dialogue *dialogue);
void dialogue_lift_limit(struct dialogue *dialogue);

/* Ends the input, so that the node can clear up, and signals it if that takes too long. */
void dialogue_stop(struct dialogue *dialogue, enum state state, const char *cause);
/* Signals it at once: for a node that is not reading. */
void dialogue_abort(struct dialogue *dialogue, enum state state, const char *cause);

#endif
