/* The two clocks. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>

uint64_t clock_steady_ms(void); /* never jumps: for deadlines and durations */
int64_t clock_wall_ms(void);    /* since 1970: only for showing and recording */

#endif
