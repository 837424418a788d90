/* Catches the signals that ask a run to stop, on a thread that no slow sink can hold up. */
#ifndef ENGINE_SIGNALS_H
#define ENGINE_SIGNALS_H

#include "common/error.h"

struct signals;

/*
 * `caught` is called once, on that thread, for the first SIGINT, SIGTERM or SIGHUP. From then on
 * SIGINT and SIGTERM kill the process. Under nohup, SIGHUP stays ignored.
 */
struct signals *signals_catch(void (*caught)(void *owner, int signal), void *owner,
                              struct error *err);
void signals_release(struct signals *signals); /* accepts NULL */

#endif
