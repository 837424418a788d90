#include "clusrun/compat/tool.h"
#include "common/notice.h"

int pdsh_run(char **words)
{
    (void)words;
    notice("cannot stand in for pdsh yet; nothing was run");
    return 1;
}
