/* What the command lines of clush and nodeset have in common. */
#ifndef COMPAT_CLUSH_FLAGS_H
#define COMPAT_CLUSH_FLAGS_H

#include "clusrun/compat/flags.h"

enum {
    CLUSH_STATUS_ERROR = 1,
    CLUSH_STATUS_USAGE = 2
};

/* The codes of long flags that have no letter. A tool's own begin at FLAG_OF_TOOL. */
enum {
    FLAG_VERSION = 256,
    FLAG_GROUPS_CONF,
    FLAG_PICK,
    FLAG_OF_TOOL
};

#endif
