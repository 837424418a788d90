/*
 * The tasks of one round: which one starts next, and what the sinks and the tally are told when it
 * ends. Either each wanted node has one task, or each index of a sweep has one, on whichever node
 * has room. The caller need not know which. Times are clock_steady_ms.
 */
#ifndef SCHED_SCHEDULE_H
#define SCHED_SCHEDULE_H

#include "clusrun/model/round.h"
#include "clusrun/model/sinks.h"

struct schedule;

/* How far a task got. */
enum reach {
    REACH_LOGIN,   /* the sinks do not know of it */
    REACH_STARTED, /* they have had its start */
    REACH_OUTPUT
};

struct schedule_needs {
    size_t slots;            /* the most tasks that the round could run at once */
    bool shares_connections; /* nodes get task after task, over no more connections than slots */
};

/* With `all_nodes`, later rounds may want targets that this one does not. */
struct schedule_needs schedule_needs(const struct targets *targets, const struct round *round,
                                     bool all_nodes);

/* All that it points to must outlive the schedule. */
struct schedule_setup {
    const struct targets *targets;
    const struct round *round;
    size_t slots; /* tasks at once */
    struct sinks *sinks;
    struct tally *tally;
};

struct schedule *schedule_new(struct schedule_setup setup);
void schedule_close(struct schedule *schedule); /* reports what never started, and frees it */

/* Fills in a task to begin in task->slot, if there is one now. */
bool schedule_next(struct schedule *schedule, uint64_t now, struct task *task);

/* The task has logged in. False if it is not to be sent after all; else it may gain an index. */
bool schedule_admit(struct schedule *schedule, uint64_t now, struct task *task);

void schedule_end(struct schedule *schedule, uint64_t now, const struct task *task,
                  enum reach reach, const struct result *result);

void schedule_halt(struct schedule *schedule); /* start no more */

/* After schedule_next gave nothing: when time alone may change that, or 0. */
uint64_t schedule_wake_time(const struct schedule *schedule);

/* Nothing runs and nothing will. Tasks that are still logging in are not needed. */
bool schedule_is_finished(const struct schedule *schedule);

#endif
