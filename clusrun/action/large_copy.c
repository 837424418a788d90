#include "clusrun/action/large_copy.h"

#include "common/embed.h"

EMBED_SCRIPT(large_copy_script);

const char *large_copy_functions(void)
{
    return large_copy_script;
}
