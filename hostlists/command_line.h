/* The line of shell that an inventory runs. */
#ifndef HOSTLISTS_COMMAND_LINE_H
#define HOSTLISTS_COMMAND_LINE_H

#include "common/buffer.h"
#include "common/error.h"

/* A line that runs `command` in `directory`, unless it is such a line already. To free. */
char *command_line_in_directory(const char *command, const char *directory);

char *command_line_name(const char *line); /* for messages; to free */

/*
 * Adds the line for bash, in which a pipeline then fails if any part does. Two things remain no
 * failure: a grep that passes on nothing, and a head or grep that stops before its input has ended.
 */
void command_line_add_with_pipefail(struct buffer *script, const char *line);

/*
 * Fails if any word of the line is the path of an executable file, or the script of an interpreter,
 * that another user could have written, or a program in $PATH that anybody could. What only the
 * shell can work out, such as `$(pwd)/list`, is not seen.
 */
bool command_line_check(const char *line, struct error *err);

#endif
