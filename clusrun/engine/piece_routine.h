/*
 * Runs one piece of shell text in a dialogue; the plan is that text, to free(). Each answer comes
 * as one output event on stdout, with no newline, and all else that the node prints comes as
 * stderr.
 */
#ifndef ENGINE_PIECE_ROUTINE_H
#define ENGINE_PIECE_ROUTINE_H

#include "clusrun/engine/routine.h"

extern const struct routine piece_routine;

#endif
