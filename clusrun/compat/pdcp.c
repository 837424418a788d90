#include "clusrun/compat/tool.h"
#include "common/notice.h"

int pdcp_run(char **words)
{
    (void)words;
    notice("cannot stand in for pdcp yet; nothing was run");
    return 1;
}

int rpdcp_run(char **words)
{
    (void)words;
    notice("cannot stand in for rpdcp yet; nothing was run");
    return 1;
}
