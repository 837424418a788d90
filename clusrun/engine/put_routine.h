/* The verb `put` on one node. Its plan is a `struct put_plan`, from the heap. */
#ifndef ENGINE_PUT_ROUTINE_H
#define ENGINE_PUT_ROUTINE_H

#include "clusrun/engine/routine.h"

extern const struct routine put_routine;

#endif
