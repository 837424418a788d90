#include "clusrun/compat/tool.h"
#include "common/notice.h"

int pssh_run(char **words)
{
    (void)words;
    notice("cannot stand in for pssh yet; nothing was run");
    return 1;
}
