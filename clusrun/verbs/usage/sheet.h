/* A finished bill as a table, CSV or JSON. */
#ifndef VERBS_USAGE_SHEET_H
#define VERBS_USAGE_SHEET_H

#include "common/buffer.h"

enum {
    SHEET_FIGURES = 3 /* core-seconds, GPU-seconds and the charge */
};

struct sheet_row {
    const char *name; /* may be NULL */
    char *figures[SHEET_FIGURES];
};

struct sheet {
    const char *by;
    const char *discount;
    const struct sheet_row *rows; /* followed by one more, the total */
    size_t count;
};

void sheet_write(const struct sheet *sheet, const char *format, struct buffer *out);

#endif
