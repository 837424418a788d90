/* A recorded run, played into sinks while it goes on. past_run_replay plays one all at once. */
#ifndef RECORD_REPLAY_H
#define RECORD_REPLAY_H

#include "clusrun/record/past_run.h"

struct replay;

/*
 * The arguments must outlive it. The calls below take `first`, or what past_run_open_again gave.
 * A task that is tried again after the sinks have had its end, as by `resume`, is played again.
 */
struct replay *replay_new(const struct past_run *first, const struct sink *sinks,
                          size_t sink_count);
void replay_free(struct replay *replay);

/*
 * Notes how long the files of the running tasks are. Call it before finding out whether `run` is
 * out of date: a step's line is written before its output, so the lines then explain all of that.
 */
void replay_measure(struct replay *replay, const struct past_run *run);

/* Plays what was measured, and the tasks that have ended. Both fail when a sink does. */
bool replay_advance(struct replay *replay, const struct past_run *run, struct error *err);
bool replay_finish(struct replay *replay, struct past_run *run, struct error *err); /* the rest */

#endif
