/* What /proc tells of a process or a thread, and where sudo stands between us and the user. */
#ifndef COMMON_PROCESS_H
#define COMMON_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A plain value. */
struct process_facts {
    pid_t parent;
    pid_t session;
    uint64_t started; /* in clock ticks since the boot */
    bool is_runnable;
    bool has_terminal; /* false also once the terminal has hung up */
    bool is_sudo;
};

bool process_read(pid_t id, struct process_facts *facts); /* false if it has gone, or is hidden */

/*
 * With use_pty, sudo gives its command a new session and a new terminal, and leads that session
 * with a second process of its own. Then this finds the sudo that the user started, which is in the
 * user's session and on the user's terminal. Otherwise it finds this process.
 */
bool process_find_outermost(struct process_facts *facts);

#endif
