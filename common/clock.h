/* The two clocks. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include "common/buffer.h"

#include <stdint.h>

uint64_t clock_steady_ms(void); /* never jumps: for deadlines and durations */
int64_t clock_wall_ms(void);    /* since 1970: only for showing and recording */

uint64_t clock_sooner(uint64_t one, uint64_t other); /* of two times, where 0 is never */

/* Appends a time of clock_wall_ms in the local zone, as `2026-03-02 09:15:00`. */
void clock_add_local(struct buffer *out, int64_t when);

#endif
