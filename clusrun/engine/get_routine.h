/* The verb `get` on one node. Its plan is a `struct get_plan`, from the heap. */
#ifndef ENGINE_GET_ROUTINE_H
#define ENGINE_GET_ROUTINE_H

#include "clusrun/engine/routine.h"

extern const struct routine get_routine;

/* The result's output_error if this errno is a fault of the disk here, else NULL. */
const char *get_output_error(int code);

#endif
