/* What rounds and sweeps need to know about the formats. */
#ifndef SINK_KINDS_H
#define SINK_KINDS_H

#include <stdbool.h>

/* Whether it sets tasks against each other, rather than show each by itself. NULL is the default.
 */
bool format_compares(const char *name);

/* Whether it writes out all fields of a result, and so tells rounds and steps apart by itself. */
bool format_is_complete(const char *name);

#endif
