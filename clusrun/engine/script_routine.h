/*
 * --script. One session stores the script and stays to remove it, which it also does when the
 * connection breaks. A second runs it like any other command. Its plan is a `struct script`.
 */
#ifndef ENGINE_SCRIPT_ROUTINE_H
#define ENGINE_SCRIPT_ROUTINE_H

#include "clusrun/engine/routine.h"

extern const struct routine script_routine;

#endif
