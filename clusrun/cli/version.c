#include "clusrun/cli/version.h"

#include "clusrun/transport/transport.h"
#include "common/alloc.h"

#include <stdlib.h>

char *version_text(void)
{
    char *libraries = transport_versions();
    char *text = alloc_format("clusrun " CLUSRUN_VERSION "\n%s\n", libraries);
    free(libraries);
    return text;
}
