/*
 * A put that compares mostly finds a small tree exactly as it left it. Two programs on the node can
 * show that, where the survey takes ten. Any difference at all is left to the survey.
 */
#ifndef VERBS_PUT_SHORTCUT_H
#define VERBS_PUT_SHORTCUT_H

#include "clusrun/verbs/put/layout.h"

/*
 * Appends a line that answers `equal` and ends the dialogue if there is nothing to do. Appends
 * nothing for a tree that this does not suit.
 */
void shortcut_add(struct buffer *piece, const struct layout *layout);

#endif
