#include "clusrun/compat/tool.h"
#include "common/notice.h"

int clush_run(char **words)
{
    (void)words;
    notice("cannot stand in for clush yet; nothing was run");
    return 1;
}
