/* A record that is being written: record.c opens it, and writer.c is its sink. */
#ifndef RECORD_WRITER_H
#define RECORD_WRITER_H

#include "clusrun/record/journal.h"
#include "clusrun/record/outputs.h"
#include "clusrun/record/past_run_state.h"
#include "clusrun/record/record.h"
#include "clusrun/record/spool_output.h"

#include <stdatomic.h>

struct record {
    const struct manifest *manifest;
    struct record_use use;
    const struct past_run *resumed; /* or NULL */
    int64_t started;
    struct folder *folders[COPY_COUNT];   /* NULL where there is no such copy */
    struct journal *journals[COPY_COUNT]; /* likewise */
    struct strlist stems;
    struct outputs *outputs; /* NULL without a directory */

    struct tally *tally;          /* every node's last result, over all rounds */
    bool *is_started;             /* by rank: this attempt has a `running` line */
    bool *is_counted;             /* by position, in a resumed sweep: this try gave it a result */
    struct files_written *closed; /* by rank: the files of a result that outlasts a try */
    struct spool_output *spools;  /* by slot */
    size_t spool_count;
    const atomic_bool *catches_sigterm; /* until it is true, a request to stop must wait */
    bool must_sync;
    size_t most_tasks;  /* that can be under way at once, as far as is known */
    struct error cause; /* holds the text that was added to the last result */

    /* Of a repeated run. */
    struct buffer *last_lines; /* by rank */
    size_t journal_size;
    unsigned journals_set_aside;
};

/* Makes sure that a copy, if there is one, has room for the lines of all tasks under way. */
bool record_reserve(struct record *record, enum copy_place copy, struct error *err);

/* Between rounds: starts the journals again from each node's last line, if they have grown long. */
bool record_rotate(struct record *record, struct error *err);

#endif
