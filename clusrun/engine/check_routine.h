/*
 * A node's checks, one after another in one command. We keep the time: a check that is past its
 * limit is stopped as any command is, and a new command on the same link takes the rest.
 *
 * The task is ok when every check has its finding, whether it passed or not.
 */
#ifndef ENGINE_CHECK_ROUTINE_H
#define ENGINE_CHECK_ROUTINE_H

#include "clusrun/check/board.h"
#include "clusrun/engine/routine.h"

/*
 * Makes the job run the board's checks into it. The job's `command` gives their variables and
 * rights, and its time limit is for all of a node's checks. Free job->plan through job->routine.
 */
void check_routine_plan(struct job *job, struct board *board);

#endif
