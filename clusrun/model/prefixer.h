/*
 * Turns the pieces that nodes send into whole lines, `n1: text` or `n1/STEP: text`, however long. A
 * last line with no newline gets one. It fails only when a long line cannot be held: check the
 * printers for the rest.
 */
#ifndef MODEL_PREFIXER_H
#define MODEL_PREFIXER_H

#include "clusrun/model/printer.h"
#include "clusrun/model/task.h"

struct prefixer;

/* The printers may be the same, and must outlive it. Without `named`, lines have no prefix. */
struct prefixer *prefixer_new(struct printer *for_out, struct printer *for_err, bool named);
void prefixer_free(struct prefixer *prefixer); /* accepts NULL */

/* From now on a last line of stdout stays without a newline, for a run that has a single task. */
void prefixer_keep_last_line(struct prefixer *prefixer);

/* What is added next arrived at this time of clock_wall_ms. A line begins with that of its end. */
void prefixer_stamp(struct prefixer *prefixer, int64_t when);

bool prefixer_add(struct prefixer *prefixer, const struct task *task, enum stream stream,
                  const char *data, size_t size, struct error *err);
/* Call it when task->step is set: it ends the lines that another step has left unfinished. */
bool prefixer_step(struct prefixer *prefixer, const struct task *task, struct error *err);
bool prefixer_end(struct prefixer *prefixer, const struct task *task, struct error *err);

#endif
