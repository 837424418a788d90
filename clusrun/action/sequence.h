/*
 * Actions that one task runs one after another: each if all is ok so far, if something has failed,
 * or always. An action type that is made of others builds a sequence in its `start`, and returns
 * that. The rules of transport/link.h hold for it.
 */
#ifndef ACTION_SEQUENCE_H
#define ACTION_SEQUENCE_H

#include "clusrun/action/action.h"

enum when {
    WHEN_OK,
    WHEN_FAILED,
    WHEN_ALWAYS
};

/*
 * When an action runs, and what its output and its end mean. The functions get the sequence's
 * context, and each may be NULL.
 */
struct sequence_rule {
    enum when when;
    bool despite_stop;      /* it is due even after the sequence was told to stop */
    bool despite_lost_link; /* even after the link has broken, or with a result that is in doubt */

    /* Comes for every action in its turn, due or not. Returns whether to run it. */
    bool (*before)(void *context, bool is_due);

    /* Takes the output in place of the sequence's owner. */
    bool (*output)(void *context, enum stream stream, const char *data, size_t size);

    /*
     * Updates the sequence's result, and returns false if the action counts as failed. Without it,
     * the action's result becomes the sequence's, and any state but ok is a failure.
     */
    bool (*after)(void *context, const struct result *result);

    /* In place of an action, for work that the context does itself and ends with sequence_next. */
    void (*start)(void *context);
    void (*stop)(void *context, enum state state, const char *cause);
};

/* How a sequence stands. The rules' functions may change it. */
struct sequence_state {
    size_t position; /* of the action whose turn it is */
    bool has_failed;
    bool link_broken;
    const char *stop_cause; /* NULL unless it was told to stop */
    enum state stopped_as;
    struct result result; /* what the sequence ends with */
    struct strlist texts; /* keeps strings for the result, until the close */
};

struct sequence;

/* `place` must last. The sequence frees `context` when it is closed. */
struct sequence *sequence_new(const struct place *place, const struct action_events *events,
                              void *owner, void *context, void (*free_context)(void *context));
struct sequence_state *sequence_state(struct sequence *sequence);

/* Both must last. The action is not read before its turn, and is NULL if the rule has `start`. */
void sequence_add(struct sequence *sequence, const struct sequence_rule *rule,
                  const struct action *action);

/* Returns the sequence. The first action must run, so that the end comes from the loop. */
void *sequence_start(struct sequence *sequence);

/* Ends the work of a rule's `start`. Call it from the loop, and last: it may close the sequence. */
void sequence_next(void *self, const struct result *result, bool link_broken);

/* These take a sequence, and fit struct action_type. */
void sequence_nudge(void *self);
void sequence_stop(void *self, enum state state, const char *cause);
void sequence_close(void *self);

#endif
