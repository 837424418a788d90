/* The files that a tuning adds to its record. record/extra_files.c lists their names too. */
#ifndef VERBS_TUNE_FILES_H
#define VERBS_TUNE_FILES_H

#include "clusrun/record/attempts.h"
#include "clusrun/record/record.h"
#include "clusrun/verbs/tune/hpl_dat.h"

#define TUNED_RESULT "tune.json"
#define TUNED_INPUT "HPL.dat"
#define TUNED_PAGE "tune.html"

struct tuned_files {
    struct buffer result;
    struct buffer input; /* empty while nothing has won */
    struct buffer page;
};

/* Writes or replaces the files. The history gets only the result. */
bool tuned_store(struct record *record, const struct tuned_files *files, struct error *err);

bool tuned_read(const struct past_run *run, struct buffer *result, struct error *err);

/* Takes the winning values from the text of a tune.json. `name` is for messages. */
bool tuned_read_start(const char *name, const struct buffer *text, struct start *start,
                      struct error *err);

int tuned_report(const struct past_run *run, struct error *err); /* prints the page */

/* As attempts_visit, and then each trial once more for each node that did not launch it. */
bool tuned_visit_attempts(const struct past_run *run, struct attempt_walk *walk, struct error *err);

#endif
