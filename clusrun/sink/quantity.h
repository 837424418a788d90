/* The number in a node's output. */
#ifndef SINK_QUANTITY_H
#define SINK_QUANTITY_H

#include <stdbool.h>

struct quantity {
    double value;
    char unit[16]; /* `%`, `kB`, `MB/s`, or nothing */
    bool has_more; /* another number follows it */
};

/*
 * Finds the first number that is not part of a word, as that of `eth0` is. There is none if the
 * first is a version, a time, a date or written with a comma: to take a piece would mislead.
 */
bool quantity_find(const char *text, struct quantity *quantity);

/*
 * Converts between units that differ only in a prefix. A prefix counts in 1024s if it stands alone,
 * as in `du -h`, or has an `i`. Returns false for units of different things.
 */
bool quantity_convert(double *value, const char *from, const char *to);

#endif
