/*
 * The node's side of dialogue.h: a loop (dialogue_shell.sh) that reads pieces and runs them.
 *
 * Other processes on the node may write to its output, take from its input, or replace its exit
 * status. So each line of ours is written at once, behind a mark: the stage's name and a colon.
 * Those that the dialogue itself reads are:
 *   -heard        a piece has arrived whole
 *   -ready        raw input may come, after a line that holds the stage's name
 *   -took SUM     the cksum of the raw input that has arrived
 *   -data         raw output follows
 *   -sent SUM     the cksum of that output, which ends here
 *   -fault TEXT   on stderr: why it fails
 *   -last         on stderr: nothing more of ours follows there
 *   -end STATUS   the shell has cleared up, and ends
 *
 * A piece comes behind a line with the stage's name and its size, and ends with that name. If a
 * plus follows the size, the piece ends a line and raw input comes right behind it. Filler may come
 * between pieces: lines with one digit, the number of pieces and raw inputs so far modulo 2. With
 * it a node notices that input was lost, instead of waiting for ever.
 */
#ifndef ACTION_DIALOGUE_SHELL_H
#define ACTION_DIALOGUE_SHELL_H

#define DIALOGUE_INPUT_DAMAGED                                                                     \
    "the data was damaged on the way there: does a start-up file leave a process that reads "      \
    "stdin?"

char *dialogue_shell_command(const char *stage); /* for any login shell; to free() */

#endif
