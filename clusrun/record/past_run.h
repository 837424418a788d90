/* A recorded run, read back. All that these functions return belongs to the run. */
#ifndef RECORD_PAST_RUN_H
#define RECORD_PAST_RUN_H

#include "clusrun/model/sink.h"
#include "clusrun/record/manifest.h"

/* The values are the program's exit statuses. */
enum record_status {
    RECORD_OK = 0,
    RECORD_BAD_INPUT = 2,
    RECORD_CANNOT_STORE = 3
};

struct past_run;

/* Who started a run, where and when. */
struct origin {
    const char *user;
    const char *host;
    const char *cwd; /* what relative paths in the settings start from; NULL if it had no name */
    int64_t started; /* clock_wall_ms */
};

/* `reference` is a run id, an output directory, or "last" (also when NULL). NULL: bad input. */
struct past_run *past_run_open(const char *reference, struct error *err);

/* Only the history's copy, so that a listing never waits for a share. Not for replaying. */
struct past_run *past_run_open_in_history(const char *run_id, struct error *err);

/*
 * As past_run_open, for running it again: the run is locked until past_run_free, and its private
 * settings are whole. Refuses a run in progress, and a record that anyone but the user could have
 * altered.
 */
enum record_status past_run_open_to_resume(const char *reference, struct past_run **run,
                                           struct error *err);

/* As past_run_open, for copying it as a new run: it is trusted as for resuming, but is not locked.
 */
struct past_run *past_run_open_to_copy(const char *reference, struct error *err);

void past_run_free(struct past_run *run); /* accepts NULL */

/* Its outputdir is an absolute path, or NULL. */
const struct manifest *past_run_manifest(const struct past_run *run);
const struct origin *past_run_origin(const struct past_run *run);

/* A node that was sent the command and has no result is lost. A resumed run may go on in it. */
struct tally *past_run_tally(const struct past_run *run);

/*
 * For a sweep: the latest result of the step at a position, with its index and duration, and the
 * rank of the node that had it. One that never started is skipped, and has no node.
 */
const struct result *past_run_sweep_result(const struct past_run *run, size_t position,
                                           size_t *rank);

/* Before it is resumed: makes past_run_tally forget the steps that are to run again (by position).
 */
void past_run_forget_indexes(struct past_run *run, const bool *again);

bool past_run_in_progress(
    const struct past_run *run); /* then the lost nodes may only be unfinished */

const char *past_run_directory(const struct past_run *run); /* where its output is now, or NULL */

/*
 * Plays the stored output and results into the sinks, node by node, and finishes them. Output that
 * is missing or cut short is named in the result's output_error. Fails when a sink does.
 */
bool past_run_replay(struct past_run *run, const struct sink *sinks, size_t sink_count,
                     struct error *err);

#endif
