/* Runs programs like OpenSSH's tools, with no terminal. It blocks, so keep it off the loops. */
#ifndef SSH_PROGRAM_H
#define SSH_PROGRAM_H

#include "common/buffer.h"
#include "common/error.h"
#include "common/surroundings.h"

#include <sys/types.h>

/* Zero it, and set `surroundings` if they are not our own. */
struct program {
    const struct surroundings *surroundings;
    pid_t pid;
    int fd; /* a socket that is its stdin, stdout and stderr */
};

/* Searches $PATH. `settings`, which may be NULL, are NAME=VALUE on top of our own environment. */
bool program_start(struct program *program, const char *const *arguments,
                   const struct strlist *settings, struct error *err);

/*
 * Ends its input, appends the start of its output to `output`, and says whether it exited with 0.
 * It is killed if `stop_fd`, which may be -1, turns readable first. `output` may be NULL.
 */
bool program_finish(struct program *program, int stop_fd, struct buffer *output);

/* The same, but it is killed after `seconds`, and the output keeps its last newline. */
bool program_finish_within(struct program *program, int seconds, struct buffer *output);

/* Runs it and appends its stdout. False unless it exits with 0 within 10 seconds and 16 MiB. */
bool program_ask(const struct surroundings *surroundings, const char *const *arguments,
                 struct buffer *answer);

#endif
