/*
 * How a command's own variables reach a node. Anybody there can read a command line, so that has
 * only the names. The values follow the start mark on stdin, ahead of the empty go-ahead line.
 *
 * Plain values travel one to a line, which any login shell can read. If one is not plain, all
 * travel encoded, and only a POSIX shell can read them.
 */
#ifndef ACTION_VARIABLES_H
#define ACTION_VARIABLES_H

#include "clusrun/model/command.h"
#include "common/buffer.h"
#include "common/error.h"

#define VARIABLES_AWAIT_GO "read -r CLUSRUN_GO"

bool variables_check(const struct command *command, struct error *err);
bool variables_are_plain(const struct command *command);

/* For a POSIX shell, before the mark: words for `export`, so that a read-only name fails there. */
void variables_add_names(struct buffer *out, const struct command *command);

/*
 * Shell text that sets the variables and reads the go-ahead. If stdin ends first, the first exits
 * and the second fails. The first ends in "; ".
 */
void variables_add_posix_reader(struct buffer *out, const struct command *command);
void variables_add_csh_reader(struct buffer *out, const struct command *command); /* and for fish */

void variables_add_values(struct buffer *out, const struct command *command); /* and the go-ahead */

#endif
