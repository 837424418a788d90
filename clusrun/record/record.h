/*
 * Records a run as it happens: in the user's history, and in the output directory if it
 * has one. clusrun-runs(7) describes both. Opening comes before any connection.
 */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "clusrun/model/sink.h"
#include "clusrun/record/manifest.h"
#include "clusrun/record/past_run.h"

struct record;

/* Where the copies of a record are, in the order of writing. */
enum copy_place {
    COPY_HISTORY,
    COPY_DIRECTORY,
    COPY_COUNT
};

/* Whether a run with no output directory gets one in the history. A named run always does. */
enum output_keeping {
    KEEP_NO_OUTPUT,
    KEEP_OUTPUT_IF_POSSIBLE,
    KEEP_OUTPUT_OR_FAIL
};

/* How the run will use its record. */
struct record_use {
    size_t fanout;
    enum output_keeping keeping;
    bool only_collects;  /* so it does not become the last run */
    bool repeats;        /* round after round goes into it, until record_close */
    bool has_timestamps; /* in output.log */
    const bool *wanted;  /* by rank: the nodes that will be started */
    const bool *omitted; /* as in struct round; a resumed sweep must give it */
};

/*
 * Makes and locks the output directory, moves an earlier run out of it, and writes run.json. A
 * history that cannot be written is only a notice, unless the run has a name or must keep its
 * output there. The manifest must outlive the record. `*record` is NULL unless the answer is
 * RECORD_OK.
 */
enum record_status record_open(const struct manifest *manifest, struct record_use use,
                               struct record **record, struct error *err);

/*
 * Goes on with the record of a run from past_run_open_to_resume, which must outlive it. `manifest`
 * has that run's id, and its nodes in the same order; its outputdir is not looked at. In a sweep,
 * this replaces past_run_tally with one that lacks the indexes that run again.
 */
enum record_status record_resume(struct past_run *run, const struct manifest *manifest,
                                 struct record_use use, struct record **record, struct error *err);

/* Replaces run.json in a resumed run's record. Who started it, and where, stays. */
bool record_amend(struct record *record, const struct manifest *manifest, struct error *err);

/* To go first among the sinks. It belongs to the record: sink_free does nothing to it. */
struct sink record_sink(struct record *record);

/* For a record that repeats: call it after the last round. */
bool record_close(struct record *record, struct error *err);

const char *record_directory(const struct record *record); /* where output goes, or NULL */

const struct tally *record_tally(const struct record *record); /* each node's last line so far */

/* Writes or replaces one of record/extra_files.h, atomically, in that copy if there is one. */
bool record_add_file(struct record *record, enum copy_place copy, const char *name,
                     const struct buffer *content, struct error *err);

/*
 * A descriptor that appends to the file for the messages of a controller in the background, or -1.
 * The file is in the history, or failing that in the directory. `*path` is to free().
 */
int record_open_messages(const struct record *record, char **path, struct error *err);

void record_free(struct record *record); /* accepts NULL; releases the locks */

#endif
