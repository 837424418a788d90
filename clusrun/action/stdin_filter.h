/*
 * The stdin filter: a process on the node between the connection and a command that reads --stdin.
 *
 * When a connection breaks, the SSH server closes the command's stdin just as it does at the true
 * end. So the input travels in counted frames with an end frame. The filter passes their contents
 * on, and closes the command's stdin only after the end frame, or after it has stopped the command.
 */
#ifndef ACTION_STDIN_FILTER_H
#define ACTION_STDIN_FILTER_H

#include "common/buffer.h"

#include <stdint.h>

/* Marks the filter's processes with the token, so that a stop leaves them to the last. */
#define STDIN_FILTER_VARIABLE "CLUSRUN_STDIN"

/* Text for /bin/sh, ending in a semicolon, after which that shell's stdin comes from the filter. */
void stdin_filter_add_start(struct buffer *script, const char *token);

void stdin_filter_add_opening(struct buffer *out); /* comes before the first frame */

/* Appends the header of a frame, given that `ready` > 0 bytes wait. Returns the frame's size. */
uint64_t stdin_filter_add_header(struct buffer *out, uint64_t ready);

#define STDIN_FILTER_END "end\n"

#endif
