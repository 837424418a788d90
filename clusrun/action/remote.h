/*
 * What is sent to a node's login shell, which may be a POSIX shell, csh or fish.
 *
 * One line of ours comes before the user's command. It sets our variables and the directory, and
 * prints a start mark: the token, a space, the shell's process id and a newline. It then reads the
 * user's variables and the go-ahead from stdin (variables.h). Until that is sent the command has
 * not started, whatever the exit status says, so a stop during a slow login is certain.
 *
 * A command's `launcher` is run by /bin/sh after the go-ahead, with the text as $1, the login shell
 * as $2, and any `remote_input` as descriptor 3.
 */
#ifndef ACTION_REMOTE_H
#define ACTION_REMOTE_H

#include "clusrun/action/place.h"
#include "clusrun/model/command.h"
#include "common/buffer.h"
#include "common/error.h"

enum {
    REMOTE_TOKEN_SIZE = 17,   /* with the NUL */
    REMOTE_MOST_BYTES = 32000 /* libssh2 sends a command in one packet */
};

/* The variable that carries the token, and so marks the command's processes. */
#define REMOTE_TOKEN_VARIABLE "CLUSRUN_TOKEN"

/* Words that follow the token in place of a process id. The first, sudo's prompt, ends no line. */
#define REMOTE_PASSWORD_WORD " password:"
#define REMOTE_GRANTED_WORD " granted" /* on stderr: no more of it is from sudo */
#define REMOTE_AGAIN_WORD " again"     /* on stderr: after a line on stdin, sudo is called anew */
#define REMOTE_WORKDIR_WORD " workdir"
#define REMOTE_INPUT_WORD " stdin"

/* A fresh one for each command: hexadecimal, and not to be met in output by chance. */
void remote_token(char token[REMOTE_TOKEN_SIZE]);

/* To free(). Relative paths and `~` start at the login's directory, with ./ against CDPATH. */
char *remote_path(const char *path);
void remote_add_path(struct buffer *out, const char *path); /* a space, and that as one word */

/* The text to send, to free(). With command->raw that is the command alone. */
char *remote_command(const struct place *place, const struct command *command, const char *token);

/* Appends a line's start that runs the first script in a POSIX shell, and the second in csh or
 * fish. */
void remote_add_either(struct buffer *out, const char *posix, const char *other);

/* Whether all that is written after the start mark must be framed for stdin_filter.h. */
bool remote_filters_input(const struct command *command);

/* Whether the command can be sent to every target. See also attributes_check. */
bool remote_check(const char *run_id, const struct targets *targets, const struct command *command,
                  struct error *err);

#endif
