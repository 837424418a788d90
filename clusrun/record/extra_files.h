/*
 * Files that a verb adds to its runs' records, with record_add_file. Their names are listed here
 * and not in the verb, since a later run of any verb must move them out of its way.
 */
#ifndef RECORD_EXTRA_FILES_H
#define RECORD_EXTRA_FILES_H

#include "clusrun/record/copy.h"

/* Ends with NULL. The others count as the run's own only if the last does, so it is moved last. */
const char *const *extra_files_of(const char *verb);

bool extra_files_owns(const struct record_copy *run, const char *name);

/* Before record_open: fails if one of the verb's names is taken by a file that no run wrote. */
bool extra_files_check_room(const char *directory, const char *verb, struct error *err);

#endif
