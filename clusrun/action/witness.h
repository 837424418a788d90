/*
 * Tells whether a signal has been sent to this process group.
 *
 * Ctrl-C also ends the writer of a pipe, and our read may see that end before our own handler has
 * run. The witness is a `cat` in the group. Linux signals the newest member first, so the witness
 * has the signal before an older writer has it, and can then never answer.
 */
#ifndef ACTION_WITNESS_H
#define ACTION_WITNESS_H

#include "common/error.h"

struct witness;

struct witness *witness_start(struct error *err); /* NULL on failure */
void witness_free(struct witness *witness);       /* accepts NULL */

/*
 * Blocks until it has answered or died. It first lets the other threads come to rest, so that a
 * signal which was sent to this process alone has been acted on.
 */
bool witness_is_alive(const struct witness *witness);

#endif
