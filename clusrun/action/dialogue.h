/*
 * A conversation with /bin/sh on a node: pieces of shell text go in, and answers come out. Names
 * travel inside the pieces, so the login shell never sees them and no limit on commands applies.
 * It has the rights and `timeout` of `limits`. The rules of link.h hold for it.
 *
 * The result is ok only if the node itself confirms its end, whatever the exit status is.
 * What other processes print is kept apart from the answers, and raw bytes are checked with cksum
 * in both directions: see dialogue_shell.h.
 *
 * A piece runs with LC_ALL=C and umask 077, and may use:
 *   $stage               a hidden name that nothing else has; messages leave it out
 *   say TEXT             answers with one line, which must not begin with a dash
 *   finish [DIGIT]       ends with that status; only this, with none or 0, is ok
 *   fail CAUSE           ends with CAUSE as the result's error; `complain` goes on instead
 *   try WHAT COMMAND...  fails with what COMMAND said, if that fails
 *   need TOOL...         fails if one is missing
 *   make_scratch [-x]    makes the directory $scratch, with -x where programs may be run
 *   undo                 to be redefined; like the removal of $scratch, it runs however it ends
 *   ready [COMMAND...]   answers `ready`, and starts COMMAND in the background; stdin then holds
 *                        the raw input
 *   took <FILE           stops the dialogue as failed, unless FILE holds exactly that
 *   receive COMMAND...   `ready`, and COMMAND reads all input; $sum is its cksum, or its size
 *   send COMMAND...      COMMAND's output goes to `data`, and must arrive exactly
 * The last two run COMMAND in a subshell, and return its status.
 */
#ifndef ACTION_DIALOGUE_H
#define ACTION_DIALOGUE_H

#include "clusrun/action/execution.h"
#include "clusrun/action/feed.h"
#include "common/cksum.h"

#define DIALOGUE_NOISE_HINT "does a start-up file leave a process that prints?"

struct dialogue;

/* What one kind of conversation does. The functions get its context, and each may be NULL. */
struct dialogue_type {
    void (*line)(void *context, const char *line);              /* an answer */
    bool (*data)(void *context, const char *data, size_t size); /* false pauses until a nudge */
    void (*late_line)(void *context, const char *line);         /* an answer after a stop */

    /* After each chunk of dialogue_stream. The source may be looked at until this returns. */
    void (*sent)(void *context, bool is_last);

    void (*conclude)(void *context, struct result *result); /* may amend it for the owner */
    void (*free)(void *context);                            /* at the close */
};

/*
 * `place` must last. What the node prints beside answers and data goes to the owner as stderr, if
 * it has an `output`. Answers go to the owner as stdout, one to an event, if the type has no `line`
 * or `data`.
 */
struct dialogue *dialogue_start(const struct place *place, const struct command *limits,
                                const struct dialogue_type *type, void *context,
                                const struct action_events *events, void *owner);

/* These four take a dialogue, and fit struct action_type. */
void dialogue_nudge(void *self);
/* Ends the input, so that the node can clean up, and signals it if that takes too long. */
void dialogue_stop(void *self, enum state state, const char *cause);
/* Signals it at once: for a node that is not reading. */
void dialogue_abort(void *self, enum state state, const char *cause);
void dialogue_close(void *self);

/* While set, a stop or the time limit signals at once: the node is at work that may be cut off. */
void dialogue_allow_abort(struct dialogue *dialogue, bool is_allowed);

const char *dialogue_stage(const struct dialogue *dialogue);

/*
 * Takes over `piece`. The first may be given right after the start. The node reads ahead, so send
 * nothing more until the piece has answered.
 */
void dialogue_say(struct dialogue *dialogue, char *piece);

/*
 * The same for a piece whose first answer, unless it fails, is `ready`. If it is short, that answer
 * is given without waiting for the node, perhaps from inside this call, and the raw input travels
 * with the piece.
 */
void dialogue_say_before_input(struct dialogue *dialogue, char *piece);

/* Raw input, after `ready`. The second takes over `source`, and a failure to read it is a stop. */
void dialogue_send(struct dialogue *dialogue, const char *data, size_t size);
void dialogue_stream(struct dialogue *dialogue, const struct feed_source *type, void *source);
void dialogue_end_input(struct dialogue *dialogue);

const struct cksum *dialogue_input_sum(const struct dialogue *dialogue); /* since `ready` */

/* Whether the node has confirmed its end, with any status, and all data has arrived exactly. */
bool dialogue_is_confirmed(const struct dialogue *dialogue);

void dialogue_lift_limit(struct dialogue *dialogue); /* --timeout no longer applies */

#endif
