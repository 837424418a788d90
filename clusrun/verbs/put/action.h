/* The verb `put` on one node. Its plan is a `struct put_plan`, from the heap. */
#ifndef VERBS_PUT_ACTION_H
#define VERBS_PUT_ACTION_H

#include "clusrun/action/action.h"

extern const struct action_type put_action;

#endif
