/* Where an action runs: a task, its link, and what actions may know of the run. */
#ifndef ACTION_PLACE_H
#define ACTION_PLACE_H

#include "clusrun/transport/transport.h"

struct input;

/* What the engine does for an action whose type `controls_task`. `task` is place->controlled. */
struct task_control {
    /* Records that the task is running. If it may not run, the action is closed instead. */
    void (*ask_to_send)(void *task, void (*on_permitted)(void *asker), void *asker);

    /* Records the command's result, which lets `resume` go on with the wait alone. */
    void (*record_wait)(void *task, const struct result *command);

    /*
     * Records that `step`, which must outlast the round, is under way, and the result that stands
     * if nothing follows. `on_recorded` may be NULL. Else it comes even after a stop, and the
     * action must not end before.
     */
    void (*record_step)(void *task, const char *step, const struct result *so_far,
                        void (*on_recorded)(void *asker, bool is_stored), void *asker);

    /*
     * As record_step, for a durable command. Any action may call this and the next, though it does
     * not control its task.
     */
    void (*record_spool)(void *task, const struct result *so_far,
                         void (*on_recorded)(void *asker, bool is_stored), void *asker);
    void (*remark)(void *task, const char *text); /* on stderr, after the node's name */

    /* Both close place->link, so close its channels first. A new link is in the same place. */
    void (*log_in_again)(void *task, const struct link_events *events, void *asker);
    void (*log_out)(void *task);
};

/* A plain value. What it points to outlives the action. */
struct place {
    uv_loop_t *loop;
    const struct task *task;
    struct link *link;
    bool link_is_shared;   /* with other tasks, so the engine deals with a refused session */
    struct dialer *dialer; /* for another connection, when the link has no room for a session */

    const char *run_id;
    const struct targets *targets;
    size_t fanout;
    struct vault *vault;
    struct input *input; /* for a command that has `input` */

    const struct task_control *control;
    void *controlled;
    const struct result *earlier; /* if a wait or steps are resumed, with no link yet; else NULL */
    const struct result *uncollected; /* if this action is to collect an earlier try's spool */

    struct node_changes
        *changes;       /* an action may update these, and each result of the task gets them */
    bool follows_doubt; /* an earlier try of this action may have done any part of its work */
};

#endif
