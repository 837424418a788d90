/* A tuning as rounds of a run: the survey, each trial, and the stopping of its ranks. */
#ifndef VERBS_TUNE_ROUNDS_H
#define VERBS_TUNE_ROUNDS_H

#include "clusrun/run/run.h"
#include "clusrun/verbs/tune/launcher.h"

/* All is borrowed. */
struct tune_setup {
    struct tuning *tuning;
    struct launcher launcher; /* without its mark */
    struct run *run;          /* prepared, with its record open */
};

/*
 * Runs the tuning to its end, and stores what is known after every trial. No HPL is left running,
 * or the tuning's error says where that could not be confirmed.
 */
struct round_end tune_rounds(const struct tune_setup *setup);

#endif
