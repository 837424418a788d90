/*
 * What a task does on its node once it is logged in and on record: a command, a copy, a sequence of
 * other actions. Selection, rolling rules, results and the record are the same for all of them.
 * The rules of transport/link.h hold for actions too.
 */
#ifndef ACTION_ACTION_H
#define ACTION_ACTION_H

#include "clusrun/action/place.h"
#include "clusrun/model/command.h"

/* A plain value. All tasks of a round share it and its plan, on several threads. */
struct action {
    const struct action_type *type;
    void *plan;             /* whatever the type needs; freed by its free_plan */
    struct command command; /* what to run; for other types, the rights and limits that apply */
    struct action *inner;   /* an action from the heap that this one wraps and owns, or NULL */
};

struct action_events {
    /* Returning false pauses the output until the action is nudged. */
    bool (*output)(void *owner, enum stream stream, const char *data, size_t size);

    /* The last event. The result's strings last until the close. */
    void (*ended)(void *owner, const struct result *result, bool link_broken);
};

/* `self` is what `start` returned. All functions but `start` may be NULL. */
struct action_type {
    /* The action and the place last until the close. */
    void *(*start)(const struct action *action, const struct place *place,
                   const struct action_events *events, void *owner);
    void (*nudge)(void *self); /* there may be room for output again, or more input */
    /* It then ends within a bounded time, in `state` unless its work was done. */
    void (*stop)(void *self, enum state state, const char *cause);
    void (*close)(void *self);

    void (*on_never_started)(const struct action *action); /* for each task that skips it */
    void (*free_plan)(void *plan);

    unsigned descriptors;    /* the most that a task holds open here, beside its connection's */
    unsigned extra_sessions; /* that a task holds open on the node, beside its command's */
    bool controls_task;      /* it starts before the task is on record, and uses place->control */
    bool logs_in_itself;     /* then it also starts with no link */
    bool has_on_change;      /* it sets and heeds is_on_change_due of place->changes */
};

/* An action of `type` around `inner`, with the same command. It takes both arguments over. */
struct action action_around(const struct action_type *type, void *plan, struct action inner);

void action_release(struct action *action); /* leaves `{0}`, and accepts it */
unsigned action_descriptors(const struct action *action);
void action_skip(const struct action *action); /* calls on_never_started; accepts NULL */

/* A copy with the index in place of each star in its command. It borrows the rest; free() it. */
struct action *action_with_index(const struct action *action, uint64_t index);

/* An action that one task has started. A plain value; the functions below accept `{0}`. */
struct activity {
    const struct action_type *type;
    void *self;
};

struct activity action_start(const struct action *action, const struct place *place,
                             const struct action_events *events, void *owner);
void action_nudge(struct activity activity);
void action_stop(struct activity activity, enum state state, const char *cause);
void action_close(struct activity *activity); /* leaves `{0}` */

#endif
