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

uint64_t clock_sooner(uint64_t one, uint64_t other)
{
    return one && (!other || one < other) ? one : other;
}

void clock_add_local(struct buffer *out, int64_t when)
{
    char text[32] = "";
    time_t seconds = (time_t)(when / 1000);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    buffer_add_text(out, text);
}
