/*
 * The environment and working directory of another process, for which this one does some work.
 * Wherever a pointer to it is NULL, this process's own are meant.
 */
#ifndef COMMON_SURROUNDINGS_H
#define COMMON_SURROUNDINGS_H

#include "common/strlist.h"

struct surroundings {
    struct strlist environment; /* NAME=VALUE */
    const char *directory;      /* absolute */
};

char *const *surroundings_environment(const struct surroundings *surroundings); /* ends with NULL */
const char *surroundings_variable(const struct surroundings *surroundings, const char *name);

/* Replaces a relative `*path` by one that names the same file here. Accepts a NULL `*path`. */
void surroundings_make_absolute(const struct surroundings *surroundings, char **path);

char *surroundings_temporary_directory(const struct surroundings *surroundings); /* to free() */

#endif
