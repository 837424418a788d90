/* All sinks of a run as one. It shows each sink's first failure, and keeps calling them all. */
#ifndef MODEL_SINKS_H
#define MODEL_SINKS_H

#include "clusrun/model/sink.h"

struct sinks;

struct sinks *sinks_new(const struct sink *sinks, size_t count); /* the array must last */
void sinks_free(struct sinks *all);

size_t sinks_descriptors(const struct sinks *all); /* for each running task */

void sinks_batch(struct sinks *all, const struct batch *batch);
void sinks_begin(struct sinks *all, const struct task *task);
void sinks_start(struct sinks *all, const struct task *task, const char *transport);
void sinks_output(struct sinks *all, const struct task *task, enum stream stream, const char *data,
                  size_t size);
void sinks_wait(struct sinks *all, const struct task *task, const struct result *command);
void sinks_step(struct sinks *all, const struct task *task, const struct result *so_far);
/*
 * Adds to the result what became of its output, and gives that one result to the record, the other
 * sinks and the tally. One that comes with an output_error counts as a failure to store.
 */
void sinks_end(struct sinks *all, const struct task *task, const struct result *result,
               struct tally *tally);
void sinks_withdraw(struct sinks *all, const struct task *task, const struct result *result);
void sinks_flush(struct sinks *all);
uint64_t sinks_due(const struct sinks *all); /* the soonest of any sink, or 0 */
void sinks_finish(struct sinks *all, const struct tally *tally);

bool sinks_has_failed(const struct sinks *all);
bool sinks_record_has_failed(const struct sinks *all);
bool sinks_lost_reader(const struct sinks *all); /* a closed pipe or terminal, which is not shown */

/* Whether a sink has asked to stop the running tasks too, by failing with the code ECANCELED. */
bool sinks_want_stop(const struct sinks *all);

#endif
