/*
 * Tells whether a signal has been sent to this process group.
 *
 * Ctrl-C also ends the writer of a pipe, and our read may see that end before our own handler has
 * run. The probe is a `cat` in the group. Linux signals the newest member first, so the probe
 * has the signal before an older writer has it, and can then never answer.
 */
#ifndef ACTION_SIGNAL_PROBE_H
#define ACTION_SIGNAL_PROBE_H

#include "common/error.h"

struct signal_probe;

struct signal_probe *signal_probe_start(struct error *err); /* NULL on failure */
void signal_probe_free(struct signal_probe *probe);         /* accepts NULL */

/*
 * Blocks until it has answered or died. It first waits for our other threads to sleep, so that a
 * signal which was sent to this process alone has been acted on.
 */
bool signal_probe_is_alive(const struct signal_probe *probe);

#endif
