/*
 * What the commands of inventories have printed. One call of the program shares one of these, so
 * that no command runs twice and all parts of the call see the same nodes. Not for several threads.
 */
#ifndef HOSTLISTS_COMMAND_H
#define HOSTLISTS_COMMAND_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/spawn.h"

#include <stdint.h>

struct command_outputs;

/* Each of the first two needs a release. Holding NULL makes a new one. */
struct command_outputs *command_outputs_new(void);
struct command_outputs *command_outputs_hold(struct command_outputs *outputs);
void command_outputs_release(struct command_outputs *outputs); /* accepts NULL */

void command_outputs_limit_time(struct command_outputs *outputs, uint64_t limit_ms);

bool command_is_program(const char *path); /* an executable script or binary */

/* Whether this process was itself started by the command of an inventory. */
bool command_is_our_caller(void);

/* All of our own stdin, which is likewise read once; NULL on failure. */
const struct buffer *command_outputs_stdin(struct command_outputs *outputs, struct error *err);

/*
 * The whole stdout of a program that exited with 0 in time, which `outputs` owns; else NULL. To
 * print only on stderr is a failure too. It has no stdin or terminal, and its stderr is passed on.
 * `name` is for messages. The request's `kind` and `fds` are not used.
 */
const struct buffer *command_output(struct command_outputs *outputs, const char *name,
                                    struct spawn_request request, struct error *err);

/*
 * The same for a line of shell that passes command_line_check. Where there is a bash, a pipeline
 * fails if any part does, and so does a line that went on after a failure and printed on stderr.
 */
const struct buffer *command_shell_output(struct command_outputs *outputs, const char *line,
                                          struct error *err);

#endif
