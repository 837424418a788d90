#include "common/clock.h"

#include "common/alloc.h"

#include <time.h>

static int64_t read_ms(clockid_t clock)
{
    struct timespec now;
    MUST(clock_gettime(clock, &now));
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

uint64_t clock_steady_ms(void)
{
    return (uint64_t)read_ms(CLOCK_MONOTONIC);
}

int64_t clock_wall_ms(void)
{
    return read_ms(CLOCK_REALTIME);
}
