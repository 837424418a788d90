/* From an output directory as the user spells it to a path on this machine. */
#ifndef RECORD_LOCATION_H
#define RECORD_LOCATION_H

#include "common/error.h"

#define LOCATION_MOUNT_TABLE "/proc/self/mounts"

/*
 * Fills in {run} and {date}, and looks \\host\share\dir up in the mount table. It makes nothing, so
 * a dry run may call it. The date is the run id's, so every call for a run gives the same path.
 * Returns a path to free(), or NULL for bad input.
 */
char *location_resolve(const char *given, const char *run_id, struct error *err);

/* The same with a later {date}, for when another run began in the same millisecond. */
char *location_resolve_later(const char *given, const char *run_id, unsigned later_ms,
                             struct error *err);

/* Only {run} and {date}: all else stays as it is. To free(). */
char *location_fill(const char *given, const char *run_id);

/* Only the look-up, in a file of the mount table's form. Other paths come back as they are. */
char *location_of_share(const char *given, const char *mount_table, struct error *err);

#endif
