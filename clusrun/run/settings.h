/* Options as a run's record keeps them, so that the run can be resumed as it was. */
#ifndef RUN_SETTINGS_H
#define RUN_SETTINGS_H

#include "clusrun/cli/options.h"
#include "clusrun/record/manifest.h"

/* An array to free(). Its strings belong to the options. */
struct setting *settings_from_options(const struct options *options, size_t *count);

/*
 * Adds a recorded run's settings to `options`, except where those already have a value. Relative
 * paths start from `directory`, which is NULL if it is not known.
 */
bool settings_restore(const struct manifest *recorded, const char *directory,
                      struct options *options, struct error *err);

/* Whether a recorded path was a stream, which cannot be read a second time. */
bool settings_is_stream(const char *path);

/* The first value that was recorded for the option, or NULL. */
const char *settings_find(const struct manifest *recorded, enum option_id id);

#endif
