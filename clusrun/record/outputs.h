/* What the nodes print, on its way into an output directory: their files and output.log. */
#ifndef RECORD_OUTPUTS_H
#define RECORD_OUTPUTS_H

#include "clusrun/model/task.h"
#include "clusrun/record/folder.h"

#include <stdint.h>

struct outputs;

enum outputs_mode {
    OUTPUTS_NEW,
    OUTPUTS_RESUMED, /* adds to the output.log that is there */
    OUTPUTS_REPEATED /* a node's later task adds to the files of its earlier one */
};

/* NULL on failure. The arguments must outlive it. */
struct outputs *outputs_open(const struct folder *directory, const struct strlist *stems,
                             enum outputs_mode mode, bool has_timestamps, struct error *err);
void outputs_free(struct outputs *outputs); /* accepts NULL */

/* By stream, where a repeated node's next output will lie. NULL if it has no files yet. */
const uint64_t *outputs_lengths(const struct outputs *outputs, size_t rank);

/*
 * Before outputs_start: makes the task add to the files that an earlier try has left, whose lengths
 * it gives. The sizes that outputs_end gives then count those bytes too.
 */
void outputs_continue(struct outputs *outputs, const struct task *task,
                      uint64_t lengths[STREAM_COUNT]);

/* After a node's file has failed, no more of that node's bytes go to it: it never has a gap. */
bool outputs_start(struct outputs *outputs, const struct task *task, struct error *err);
bool outputs_add(struct outputs *outputs, const struct task *task, enum stream stream,
                 const char *data, size_t size, struct error *err);

/* How a task's files came out. */
struct files_written {
    int fault; /* errno; 0 when they are whole */
    uint64_t offsets[STREAM_COUNT];
    uint64_t sizes[STREAM_COUNT];
};

/* How the files stand as a step is announced. */
struct files_at_step {
    bool is_new_step; /* its output begins at the files' sizes */
    struct files_written so_far;
};

/* Call it when task->step is set. It can fail for output.log alone. */
bool outputs_step(struct outputs *outputs, const struct task *task, struct files_at_step *files,
                  struct error *err);

/* Closes the task's files. It can fail for output.log alone, with the files whole. */
bool outputs_end(struct outputs *outputs, const struct task *task, struct files_written *outcome,
                 struct error *err);

/* In place of outputs_end, for a task that had no output: removes its empty file. */
void outputs_withdraw(struct outputs *outputs, const struct task *task);

bool outputs_flush(struct outputs *outputs, struct error *err);
bool outputs_close(struct outputs *outputs, struct error *err);

#endif
