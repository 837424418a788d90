/* Which paths belong to records, so that a file which the user names never replaces one. */
#ifndef RECORD_RESERVED_H
#define RECORD_RESERVED_H

#include "clusrun/record/manifest.h"

/* Whether a record of this run has, or may come to have, something of that name in its folder. */
bool reserved_by_run(const struct manifest *run, const char *name);

/* The same for the record that is in `directory` now; false if there is none. */
bool reserved_in_directory(const char *directory, const char *name);

#endif
