/* The files that a run of `tune` adds to its record. */
#ifndef RECORD_TUNED_H
#define RECORD_TUNED_H

#include "clusrun/record/record.h"
#include "common/buffer.h"

/* The others count as a run's own only beside the first. */
#define TUNED_RESULT "tune.json"
#define TUNED_INPUT "HPL.dat"
#define TUNED_PAGE "tune.html"

struct tuned_files {
    struct buffer result;
    struct buffer input; /* empty while nothing has won */
    struct buffer page;
};

/* Before record_open: fails if one of those names is taken by a file that no tuning wrote. */
bool tuned_check_room(const char *directory, struct error *err);

/* Writes or renews the files, each in one step. The history gets only the result. */
bool tuned_store(struct record *record, const struct tuned_files *files, struct error *err);

const struct tally *tuned_tally(const struct record *record); /* each node's last line so far */

struct stored;
const char *tuned_file(size_t index); /* in the order of moving; NULL past the last */
bool tuned_owns(const struct stored *run, const char *name);

bool tuned_is_kind(const struct manifest *manifest); /* whether it is a run of `tune` */
bool tuned_read(const struct past_run *run, struct buffer *result, struct error *err);

#endif
