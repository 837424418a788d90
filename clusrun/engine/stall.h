/*
 * Lets a run that was told to stop reach its end although nobody reads stdout or stderr. Once one
 * of them has been full and unread for three seconds, it is replaced by a closed pipe, so the write
 * that blocks fails. A reader that is only slow gets everything.
 */
#ifndef ENGINE_STALL_H
#define ENGINE_STALL_H

#include <pthread.h>
#include <stdint.h>

enum {
    STALL_CHECK_MS = 50
};

/* What the last check saw of stdout or stderr. A plain value that starts as `{0}`. */
struct stall {
    uint64_t writer_time;  /* nanoseconds of CPU */
    int unread;            /* bytes in a pipe */
    unsigned stuck_checks; /* in a row */
};

/* Call it every STALL_CHECK_MS, on another thread than the one that writes. */
void stall_check(struct stall *out, struct stall *err, pthread_t writer);

#endif
