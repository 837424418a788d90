/*
 * Where a run's events go: a format on the terminal, or the record on disk.
 *
 * One thread calls a sink, and may be blocked by it, which slows the nodes' output down. For each
 * task that the run wants, it calls `start` if the command is about to be sent, then any `output`,
 * then `end` exactly once; a task that was never sent gets only `end`. A sink may hold bytes back
 * until `flush`, which comes whenever events run out, and always between `start` and the sending.
 *
 * After a failure no more nodes start, but the running ones finish and the sink is still called for
 * them, so it can save what it is able to. Only its first error is shown. A format's `output` fails
 * only when it cannot hold the task's bytes, which goes into the result; other faults wait for
 * `flush`.
 */
#ifndef MODEL_SINK_H
#define MODEL_SINK_H

#include "clusrun/model/batch.h"
#include "clusrun/model/tally.h"
#include "clusrun/model/task.h"
#include "common/error.h"

/* Any function may be NULL. */
struct sink_type {
    void (*batch)(void *self,
                  const struct batch *batch); /* before its first `begin`; not in a sweep */
    void (*begin)(void *self, const struct task *task); /* it has a slot, and starts to connect */
    bool (*start)(void *self, const struct task *task, const char *transport, struct error *err);
    bool (*output)(void *self, const struct task *task, enum stream stream, const char *data,
                   size_t size, struct error *err);
    /* The command has ended, with all its output, and --reboot or --verify now waits for the node.
     */
    bool (*wait)(void *self, const struct task *task, const struct result *command,
                 struct error *err);
    /*
     * The output that follows is that of task->step. It may come more than once for a step.
     * `so_far` is the result that is to stand if nothing more is heard of the task. A `flush` comes
     * between this and the sending of the step.
     */
    bool (*step)(void *self, const struct task *task, const struct result *so_far,
                 struct error *err);
    /* The same for a durable command that is no step, as its spool is made and collected. */
    bool (*spool)(void *self, const struct task *task, const struct result *so_far,
                  struct error *err);
    /*
     * The record has this in place of `end`. It comes before any `end`, and amends the result to
     * what it has stored, so that all sinks agree. New strings last until its next call.
     */
    bool (*settle)(void *self, const struct task *task, struct result *result, struct error *err);
    bool (*end)(void *self, const struct task *task, const struct result *result,
                struct error *err);
    /*
     * For a task with an index, in place of `end`: it was not sent after all, and may start on
     * another node. Without an index: the node gets no more indexes. An index that never starts
     * causes no call at all.
     */
    bool (*withdraw)(void *self, const struct task *task, const struct result *result,
                     struct error *err);
    bool (*flush)(void *self, struct error *err);
    uint64_t (*due)(void *self); /* the steady time for a `flush` even without an event, or 0 */
    /* The output that follows was held back, and arrived at this time of clock_wall_ms. */
    void (*backdate)(void *self, int64_t when);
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
bool sink_step(struct sink sink, const struct task *task, const struct result *so_far,
               struct error *err);
bool sink_end(struct sink sink, const struct task *task, const struct result *result,
              struct error *err);
void sink_backdate(struct sink sink, int64_t when);
bool sink_flush(struct sink sink, struct error *err);
bool sink_finish(struct sink sink, const struct tally *tally, struct error *err);

#endif
