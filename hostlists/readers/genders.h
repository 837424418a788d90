/* The syntax of a genders file. */
#ifndef HOSTLISTS_READERS_GENDERS_H
#define HOSTLISTS_READERS_GENDERS_H

#include "hostlists/nodeset.h"

/* `value` is NULL for a bare attribute, and still has its %n. */
typedef bool genders_fn(void *context, const struct nodeset *nodes, const char *name,
                        const char *value, struct error *err);

/* Calls `take` with a `name` of NULL for the line's nodes, if any, and then for each attribute. */
bool genders_parse_line(char *line, genders_fn *take, void *context, struct error *err);

#endif
