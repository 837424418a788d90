#include "clusrun/ssh/known_file.h"

#include <stdint.h>
#include <stdlib.h>

#define NAME "n1"

/* What a search by name finds, a search by key must find too. */
static void find_again(const struct known_line *line, void *file)
{
    if (!known_file_find_key(file, NAME, line->marker, line->key))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct known_file *file = known_file_parse("known_hosts", data, size, &err);
    for (enum line_marker marker = LINE_PLAIN; file && marker < LINE_MARKERS; marker++)
        known_file_visit(file, NAME, marker, SEARCH_FULL, find_again, file);
    known_file_free(file);
    return 0;
}
