/* Catches the signals that ask a run to stop, on a thread that no slow sink can hold up. */
#ifndef ENGINE_SIGNALS_H
#define ENGINE_SIGNALS_H

#include "common/error.h"

struct signals;

enum {
    EARLY_CTRL_C = -1 /* in place of a signal's number */
};

/*
 * `caught` is called on that thread, for SIGINT, SIGTERM and SIGHUP. After the first SIGINT or
 * SIGTERM, another kills the process. Under nohup, SIGHUP stays ignored.
 * Call it on the thread that writes the output, which after a signal is watched as stall.h says.
 */
struct signals *signals_catch(void (*caught)(void *owner, int signal), void *owner,
                              struct error *err);
void signals_release(struct signals *signals); /* accepts NULL */

/*
 * If so, the first Ctrl-C that is typed on the terminal is caught as EARLY_CTRL_C, and does not
 * count as a signal. One that is sent counts, unless sudo passes it on. Any thread may call it.
 */
void signals_set_early_ctrl_c(struct signals *signals, bool is_wanted);

void signals_forget(struct signals *signals); /* the next one counts as the first; any thread */

#endif
