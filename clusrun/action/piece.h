/*
 * Runs one piece of shell text in a dialogue; the plan is that text, to free(). Each answer comes
 * as one output event on stdout, with no newline, and all else that the node prints comes as
 * stderr.
 */
#ifndef ACTION_PIECE_H
#define ACTION_PIECE_H

#include "clusrun/action/action.h"

extern const struct action_type piece_action;

#endif
