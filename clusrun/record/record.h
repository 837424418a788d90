/*
 * Writes a run down as it happens: in the user's history, and in the output directory if the job
 * has one. clusrun-output(5) describes both. Opening comes before any connection.
 */
#ifndef RECORD_RECORD_H
#define RECORD_RECORD_H

#include "clusrun/model/job.h"
#include "clusrun/model/sink.h"
#include "clusrun/record/run.h"

struct record;

/*
 * Makes and locks the output directory, moves an earlier run out of it, and writes run.json. A
 * history that cannot be written is only a notice. job->run_id comes from run_id_new, and the job
 * must outlive the record. `*record` is NULL unless the answer is RECORD_OK.
 */
enum record_status record_open(const struct job *job, struct record **record, struct error *err);

/*
 * Goes on with the record of a run from run_open_to_resume, which must outlive it. `job` has that
 * run's id and its nodes in the same order, and `wanted` set; its outputdir is not looked at.
 */
enum record_status record_resume(const struct run *run, const struct job *job,
                                 struct record **record, struct error *err);

/* To go first among the sinks. It belongs to the record: sink_free does nothing to it. */
struct sink record_sink(struct record *record);

/* Under job->every the sink serves round after round, and this comes after the last. */
bool record_close(struct record *record, struct error *err);

const char *record_directory(const struct record *record); /* where output goes, or NULL */

void record_free(struct record *record); /* accepts NULL; releases the locks */

#endif
