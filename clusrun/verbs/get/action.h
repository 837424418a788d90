/* The verb `get` on one node. Its plan is a `struct get_plan`, from the heap. */
#ifndef VERBS_GET_ACTION_H
#define VERBS_GET_ACTION_H

#include "clusrun/action/action.h"

extern const struct action_type get_action;

/* The result's output_error if this errno is a fault of the disk here, else NULL. */
const char *get_output_error(int code);

#endif
