#include "clusrun/sink/kinds.h"

#include "common/alloc.h"

#include <string.h>

bool format_compares(const char *name)
{
    static const char *const one_by_one[] = {"prefix", "blocks", "json", "none"};
    for (size_t i = 0; name && i < COUNT_OF(one_by_one); i++)
        if (strcmp(name, one_by_one[i]) == 0)
            return false;
    return name != NULL;
}

bool format_is_complete(const char *name)
{
    return name && strcmp(name, "json") == 0;
}
