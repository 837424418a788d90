/* Options as a run's record keeps them, so that the run can be resumed as it was. */
#ifndef CLI_SETTINGS_H
#define CLI_SETTINGS_H

#include "clusrun/cli/options.h"
#include "clusrun/model/job.h"

/* An array to free(). Its strings belong to the options. */
struct setting *settings_from_options(const struct options *options, size_t *count);

/*
 * Adds a recorded job's settings to `options`, except where those already have a value. Relative
 * paths start from `directory`, which is NULL if it is not known.
 */
bool settings_restore(const struct job *recorded, const char *directory, struct options *options,
                      struct error *err);

bool settings_is_restored(const struct options *options, enum option_id id);

/* The first value that was recorded for the option, or NULL. */
const char *settings_find(const struct job *recorded, enum option_id id);

#endif
