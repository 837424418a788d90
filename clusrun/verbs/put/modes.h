/* The mode that an entry is to have on a node, given what is in its place there. */
#ifndef VERBS_PUT_MODES_H
#define VERBS_PUT_MODES_H

#include "clusrun/verbs/put/survey.h"

mode_t mode_final(const struct layout *layout, size_t index, struct found old);

/* Set-ID bits not to copy: a file keeps its owner and group, and must not gain their rights. */
mode_t mode_withheld(const struct layout *layout, size_t index, struct found old);

bool mode_differs(const struct layout *layout, size_t index, struct found old); /* or is unknown */

/* Whether it differs, and the user either may set it or has asked for it with --mode. */
bool mode_changes(const struct layout *layout, size_t index, struct found old);

#endif
