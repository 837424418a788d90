#include "clusrun/record/run_id.h"

#include "common/alloc.h"
#include "common/clock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

char *run_id_at(int64_t wall_ms)
{
    char moment[32];
    struct tm parts;
    time_t seconds = wall_ms / 1000;
    uint32_t chance = 0;
    MUST(!gmtime_r(&seconds, &parts) || !strftime(moment, sizeof moment, "%Y%m%d-%H%M%S", &parts));
    MUST(getentropy(&chance, sizeof chance));
    return alloc_format("%s-%03x%05x", moment, (unsigned)(wall_ms % 1000), chance & 0xfffff);
}

char *run_id_new(void)
{
    return run_id_at(clock_wall_ms());
}

int64_t run_id_time(const char *run_id)
{
    struct tm parts = {0};
    if (!run_id_is_valid(run_id) || !strptime(run_id, "%Y%m%d-%H%M%S", &parts))
        return 0;
    /* The last five hexadecimal digits are random, and those before them are milliseconds. */
    return (int64_t)timegm(&parts) * 1000 +
           (int64_t)(strtoul(strrchr(run_id, '-') + 1, NULL, 16) >> 20);
}

bool run_id_is_valid(const char *text)
{
    return strspn(text, "0123456789") == 8 && text[8] == '-' &&
           strspn(text + 9, "0123456789") == 6 && text[15] == '-' &&
           strspn(text + 16, "0123456789abcdef") == 8 && !text[24];
}
