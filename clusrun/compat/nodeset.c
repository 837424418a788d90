#include "clusrun/compat/tool.h"
#include "common/notice.h"

int nodeset_run(char **words)
{
    (void)words;
    notice("cannot stand in for nodeset yet; nothing was run");
    return 1;
}
