/* A tuning as rounds of the engine: the survey, each trial, and the clearing up after one. */
#ifndef CLI_TUNE_ROUNDS_H
#define CLI_TUNE_ROUNDS_H

#include "clusrun/engine/engine.h"
#include "clusrun/record/record.h"
#include "clusrun/tune/launcher.h"

/* All is borrowed. */
struct tune_setup {
    struct tuning *tuning;
    struct launcher launcher; /* but for its mark */
    const struct job *job;    /* as it is recorded */
    struct vault *vault;
    struct record *record;
};

/*
 * Runs the tuning to its end, and stores what is known after every trial. No HPL is left running,
 * or the tuning's error says where that could not be confirmed.
 */
struct run_end tune_rounds(const struct tune_setup *setup);

#endif
