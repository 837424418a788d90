/* Catches the signals that ask a run to stop, on a thread that no slow sink can hold up. */
#ifndef ENGINE_SIGNALS_H
#define ENGINE_SIGNALS_H

#include "common/error.h"

struct signals;

/*
 * `caught` is called on that thread, for SIGINT, SIGTERM and SIGHUP. After the first of them,
 * SIGINT and SIGTERM kill the process. Under nohup, SIGHUP stays ignored.
 * Call it on the thread that writes the output, which after a signal is watched as stall.h says.
 */
struct signals *signals_catch(void (*caught)(void *owner, int signal), void *owner,
                              struct error *err);
void signals_release(struct signals *signals); /* accepts NULL */

void signals_forget(struct signals *signals); /* the next one counts as the first; any thread */

#endif
