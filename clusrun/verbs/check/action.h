/*
 * A node's checks, one after another in one command. We keep the time: a check that is past its
 * limit is stopped as any command is, and a new command on the same link takes the rest.
 *
 * A packet for each answer would cost the controller more CPU than the login does, so the node
 * holds its answers back for some seconds, and those of quick checks arrive together (see
 * script.h).
 *
 * The task is ok when every check has its finding, whether it passed or not.
 */
#ifndef VERBS_CHECK_ACTION_H
#define VERBS_CHECK_ACTION_H

#include "clusrun/action/action.h"
#include "clusrun/verbs/check/matrix.h"

/* What all nodes share: the script of a suite. The coverage must outlive it. */
struct checker;

struct checker *checker_new(const struct coverage *coverage);
void checker_free(struct checker *checker);                             /* accepts NULL */
const struct mentions *checker_mentions(const struct checker *checker); /* for struct command */

/*
 * As action_start, for the checks of the place's node; it has no output. `findings` has an empty
 * one for each check of the suite, and lasts until the close. `command` is as for check_action.
 */
struct activity checker_start(const struct checker *checker, struct finding *findings,
                              const struct command *command, const struct place *place,
                              const struct action_events *events, void *owner);

/*
 * Runs the matrix's checks, and puts the findings there. `command` gives their variables and
 * rights, and its time limit is for all of a node's checks.
 */
struct action check_action(struct matrix *matrix, struct command command);

#endif
