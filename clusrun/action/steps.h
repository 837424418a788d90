/*
 * The steps of a runbook, as a sequence: each of `steps` while all is ok, then those of
 * `on_failure` if one has failed, and then those of `always`. A resumed task goes on at the step
 * where it was.
 */
#ifndef ACTION_STEPS_H
#define ACTION_STEPS_H

#include "clusrun/action/step.h"

struct steps;

/*
 * An action with no steps yet. Its plan is a `struct steps`. `command` tells the run about its
 * title, stdin and time limit, and is not run.
 */
struct action steps_new_action(struct command command);

struct steps *steps_of(const struct action *action); /* NULL for an action of another type */

/* In the order `steps`, `on_failure`, `always`. Takes over the step's action and input. */
void steps_add(struct steps *steps, struct step step);

/* Keeps what the steps borrow from, until they are freed. */
void steps_keep(struct steps *steps, void *memory, void (*release)(void *memory));

const struct step *steps_at(const struct steps *steps, size_t position); /* NULL past the last */

#endif
