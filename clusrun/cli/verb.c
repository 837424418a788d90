#include "clusrun/cli/verb.h"

#include <string.h>

const struct verb *verb_find(const struct verb *const *verbs, const char *name)
{
    while (name && *verbs && strcmp((*verbs)->name, name) != 0)
        verbs++;
    return *verbs;
}
