#include "common/number.h"

#include "common/alloc.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

bool number_parse(const char *text, uint64_t lowest, uint64_t highest, uint64_t *value,
                  struct error *err)
{
    errno = 0;
    uint64_t parsed = strtoull(text, NULL, 10);
    if (!*text || text[strspn(text, DIGITS)] || errno || parsed < lowest || parsed > highest)
        return error_set(err, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
                         lowest, highest);
    *value = parsed;
    return true;
}

bool duration_parse(const char *text, uint64_t *milliseconds, struct error *err)
{
    static const struct {
        const char *name;
        double milliseconds;
    } units[] = {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}};

    char *unit = NULL;
    double amount = strtod(text, &unit);
    bool is_decimal = unit != text && unit == text + strspn(text, DIGITS ".");
    for (size_t i = 0; is_decimal && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) != 0)
            continue;
        /* The margin keeps 1.1s, which binary cannot hold exactly, from becoming 1101 ms. */
        double total = ceil(amount * units[i].milliseconds * (1 - 1e-14));
        if (total > 3650 * 86400e3)
            return error_set(err, "'%s' is longer than ten years", text);
        *milliseconds = (uint64_t)total;
        return true;
    }
    return error_set(err, "'%s' is not a duration; write it like 10, 1.5s, 2m or 1h", text);
}

int compare_doubles(const void *one, const void *other)
{
    double left = *(const double *)one;
    double right = *(const double *)other;
    return (left > right) - (left < right);
}
