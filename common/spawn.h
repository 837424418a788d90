/* Starting other programs. Any thread may do it. */
#ifndef COMMON_SPAWN_H
#define COMMON_SPAWN_H

#include "common/surroundings.h"

#include <sys/types.h>

/* How far a process is set apart from this one. Each kind adds to the one before. */
enum spawn_kind {
    SPAWN_IN_GROUP, /* none: it is in our process group, and ignores and blocks what we do */
    SPAWN_DETACHED, /* it leads a session, so Ctrl-C does not reach it, with default signals */
    SPAWN_ISOLATED, /* it gets none of the descriptors that we inherited */
    SPAWN_HELPER,   /* it is killed when the thread that started it ends */
};

struct spawn_request {
    enum spawn_kind kind;
    const char *const *arguments;            /* ended by NULL; the first is looked up in $PATH */
    const char *program;                     /* to run in place of the first argument, or NULL */
    const struct surroundings *surroundings; /* in place of ours, or NULL */
    const struct strlist *environment;       /* NAME=VALUE on top of ours, or NULL */
    const char *withheld;  /* it gets no variable of ours that begins so; or NULL */
    const char *directory; /* or NULL */
    int fds[3];            /* stay the caller's to close; -1 is /dev/null */
    bool has_terminal;     /* fds[0] becomes its controlling terminal */
};

/* Returns 0 once the program runs, or errno. The caller must reap it. */
int spawn_process(const struct spawn_request *request, pid_t *pid);

bool spawn_wait(pid_t pid); /* blocks, and returns whether it exited with 0 */

/* Where $PATH, or `default_path` if that is unset or empty, has the program: to free(), or NULL. */
char *spawn_find(const struct surroundings *surroundings, const char *program,
                 const char *default_path);
bool spawn_is_in_path(const char *program, const char *default_path);

#endif
