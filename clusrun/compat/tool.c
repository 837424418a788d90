#include "clusrun/compat/tool.h"

#include "common/alloc.h"

#include <string.h>

/* install.mk makes a link for each. */
static const struct peer_tool tools[] = {
    {"pdsh", pdsh_run},     {"pdcp", pdcp_run},         {"rpdcp", rpdcp_run},
    {"dshbak", dshbak_run}, {"clush", clush_run},       {"nodeset", nodeset_run},
    {"pssh", pssh_run},     {"parallel-ssh", pssh_run},
};

const struct peer_tool *tool_find(const char *program)
{
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (strcmp(slash ? slash + 1 : program, tools[i].name) == 0)
            return &tools[i];
    return NULL;
}
