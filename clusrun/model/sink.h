/*
 * Where a run's events go: a format on the terminal, or the record on disk.
 *
 * One thread calls a sink, and may be blocked by it, which pushes back on the nodes. For each task
 * that the run wants, it calls `start` if the command is about to be sent, then any `output`, then
 * `end` exactly once; a task that was never sent gets only `end`. A sink may hold bytes back until
 * `flush`, which comes whenever events run out, and always between `start` and the sending.
 *
 * After a failure no more nodes start, but the running ones finish and the sink is still called for
 * them, so it can save what it is able to. Only its first error is shown. A format's `output` fails
 * only when it cannot hold the task's bytes, which goes into the result; other faults wait for
 * `flush`.
 */
#ifndef MODEL_SINK_H
#define MODEL_SINK_H

#include "clusrun/model/tally.h"
#include "clusrun/model/task.h"
#include "common/error.h"

/* Any function may be NULL. */
struct sink_type {
    void (*begin)(void *self, const struct task *task); /* it has a slot, and starts to connect */
    bool (*start)(void *self, const struct task *task, const char *transport, struct error *err);
    bool (*output)(void *self, const struct task *task, enum stream stream, const char *data,
                   size_t size, struct error *err);
    /* The command has ended so, with all its output, and the wait for its node begins. */
    bool (*wait)(void *self, const struct task *task, const struct result *command,
                 struct error *err);
    /*
     * The record has this in place of `end`. It comes before any `end`, and amends the result to
     * what it has stored, so that all sinks tell the same. New strings last until its next call.
     */
    bool (*settle)(void *self, const struct task *task, struct result *result, struct error *err);
    bool (*end)(void *self, const struct task *task, const struct result *result,
                struct error *err);
    /*
     * Only in a sweep. In place of `end`: the step was not sent after all, and will start
     * elsewhere. For a task that is no step: its node has dropped out. Steps never started get no
     * call at all.
     */
    bool (*withdraw)(void *self, const struct task *task, const struct result *result,
                     struct error *err);
    bool (*flush)(void *self, struct error *err);
    bool (*finish)(void *self, const struct tally *tally, struct error *err);
    void (*free)(void *self);
    unsigned descriptors_per_task; /* the most that it holds open for a running task */
};

struct sink {
    const struct sink_type *type;
    void *self;
};

void sink_free(struct sink sink); /* accepts a zeroed sink */

/* Each calls the sink's function of that name, if it has one; sink_end also settles. */
bool sink_start(struct sink sink, const struct task *task, const char *transport,
                struct error *err);
bool sink_output(struct sink sink, const struct task *task, enum stream stream, const char *data,
                 size_t size, struct error *err);
bool sink_end(struct sink sink, const struct task *task, const struct result *result,
              struct error *err);
bool sink_flush(struct sink sink, struct error *err);
bool sink_finish(struct sink sink, const struct tally *tally, struct error *err);

#endif
