#include "clusrun/transport/ssh/server_version.h"

#include <stdlib.h>
#include <string.h>

bool server_is_openssh_from(const char *text, unsigned major, unsigned minor)
{
    const char *name = text ? strstr(text, "OpenSSH_") : NULL;
    if (!name)
        return false;
    char *rest = NULL;
    unsigned long its_major = strtoul(name + strcspn(name, "0123456789"), &rest, 10);
    unsigned long its_minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return its_major > major || (its_major == major && its_minor >= minor);
}
