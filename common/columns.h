/* Text in columns, lined up at the left and two spaces apart. */
#ifndef COMMON_COLUMNS_H
#define COMMON_COLUMNS_H

#include "common/strlist.h"

#include <stdio.h>

int columns_width(const char *text); /* in UTF-8 characters */

/*
 * Writes `cells` in rows of `columns`, and empties the list. Each of `widths` grows to fit its
 * column and never shrinks, so a long table can be written a page at a time.
 */
void columns_write(FILE *out, struct strlist *cells, int *widths, size_t columns);

#endif
