#include "clusrun/compat/tool.h"
#include "common/notice.h"

int dshbak_run(char **words)
{
    (void)words;
    notice("cannot stand in for dshbak yet; nothing was run");
    return 1;
}
