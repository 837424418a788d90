#include "common/columns.h"

int columns_width(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
}

void columns_write(FILE *out, struct strlist *cells, int *widths, size_t columns)
{
    for (size_t i = 0; i < cells->count; i++)
        if (widths[i % columns] < columns_width(cells->items[i]))
            widths[i % columns] = columns_width(cells->items[i]);
    for (size_t i = 0; i < cells->count; i++) {
        fputs(cells->items[i], out);
        if ((i + 1) % columns == 0)
            fputc('\n', out);
        else
            fprintf(out, "%*s", widths[i % columns] - columns_width(cells->items[i]) + 2, "");
    }
    strlist_free(cells);
}
