/* A recorded run, read back. All that these functions return belongs to the run. */
#ifndef RECORD_PAST_RUN_H
#define RECORD_PAST_RUN_H

#include "clusrun/model/sink.h"
#include "clusrun/record/manifest.h"
#include "common/buffer.h"

/* The values are the program's exit statuses. */
enum record_status {
    RECORD_OK = 0,
    RECORD_BAD_INPUT = 2,
    RECORD_CANNOT_STORE = 3
};

struct past_run;

/*
 * `reference` is a run's id or name, an output directory, or "last" (also when NULL), for which a
 * notice says which run was taken. NULL means bad input.
 */
struct past_run *past_run_open(const char *reference, struct error *err);

/* Only the history's copy, so that a listing never waits for a share. Not for replaying. */
struct past_run *past_run_open_in_history(const char *run_id, struct error *err);

/*
 * As past_run_open, for resuming it: the run is locked until past_run_free, and its private
 * settings are whole. Refuses a run in progress, and a record that anyone but the user could have
 * altered.
 */
enum record_status past_run_open_to_resume(const char *reference, struct past_run **run,
                                           struct error *err);

/* As past_run_open, but refuses a record that others could have altered. It takes no lock. */
struct past_run *past_run_open_to_rerun(const char *reference, struct error *err);

/* The same, to take nodes from it: its private settings need not be whole. */
struct past_run *past_run_open_to_select(const char *reference, struct error *err);

/* The same run as it is now, wherever its directory has been moved. NULL on failure. */
struct past_run *past_run_open_again(const struct past_run *run, struct error *err);

/* The same as past_run_open_to_resume would give it. NULL on failure. */
struct past_run *past_run_lock_again(const struct past_run *run, struct error *err);

/* Whether it has new lines since it was opened, or a controller has come or gone. */
bool past_run_is_out_of_date(const struct past_run *run);

/* A number that changes when a node has printed a line, or just before. */
uint64_t past_run_output_mark(const struct past_run *run);

void past_run_free(struct past_run *run); /* accepts NULL */

/* Its outputdir is an absolute path, or NULL. */
const struct manifest *past_run_manifest(const struct past_run *run);
const struct origin *past_run_origin(const struct past_run *run);

/*
 * A node that was sent the command and has no result is `running` while its controller lives or its
 * spool awaits collection, and else lost. A resumed run may go on in the tally.
 */
struct tally *past_run_tally(const struct past_run *run);

/* The latest result at a position (see manifest_task_count). */
const struct result *past_run_result(const struct past_run *run, size_t position);

bool past_run_find_node(const struct past_run *run, const char *name, size_t *rank);

bool past_run_in_progress(const struct past_run *run);     /* a controller holds it */
bool past_run_needs_collector(const struct past_run *run); /* none does, and a spool awaits one */

/* Appends one of the run's extra files (see record/extra_files.h). */
bool past_run_read_file(const struct past_run *run, const char *name, struct buffer *out,
                        struct error *err);

const char *past_run_directory(const struct past_run *run); /* where its output is now, or NULL */

char *
past_run_messages(const struct past_run *run); /* see record_open_messages; to free(), or NULL */

/*
 * Plays the stored output and results into the sinks, task by task, and finishes them. Output that
 * is missing or cut short is named in the result's output_error. Fails when a sink does.
 */
bool past_run_replay(struct past_run *run, const struct sink *sinks, size_t sink_count,
                     struct error *err);

#endif
