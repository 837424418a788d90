/* The name that a user gives a run. */
#ifndef RECORD_RUN_NAME_H
#define RECORD_RUN_NAME_H

#include "common/error.h"

#define LAST_RUN "last" /* stands for the last run, wherever a run is taken */

/* A name that passes is safe as a file name and in a node set, and is neither an id nor `last`. */
bool run_name_check(const char *name, struct error *err);

/* Refuses an empty RUN, which is usually a shell variable that was never set. NULL passes. */
bool run_name_check_reference(const char *reference, struct error *err);

#endif
