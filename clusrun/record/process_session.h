/*
 * The terminal or script that this process belongs to: its session, as getsid(2) means it, or that
 * of the sudo which started it.
 */
#ifndef RECORD_PROCESS_SESSION_H
#define RECORD_PROCESS_SESSION_H

#include "common/digest.h"

#include <stdint.h>

/*
 * A plain value. Times are clock ticks since the boot. The kernel gives an ended session's id to a
 * later one, which then has the same key; but no process of the later one is as old as any of the
 * earlier.
 */
struct process_session {
    struct digest key; /* differs between machines, boots and containers */
    uint64_t since;    /* the start of its oldest process that we can find */
    uint64_t joined;   /* the start of this process, or of that sudo */
};

bool process_session_find(struct process_session *session); /* false if the system cannot tell */

#endif
