/* A link to this machine, beside whichever transport reaches the nodes. */
#ifndef TRANSPORT_LOCAL_H
#define TRANSPORT_LOCAL_H

#include "clusrun/transport/link.h"

#include <uv.h>

enum {
    LOCAL_DESCRIPTORS = 12 /* the most that a link holds: for a command, its guard and a probe */
};

/* It is open at once. Its commands are children of /bin/sh in `directory`, which must last. */
struct link *local_link_open(uv_loop_t *loop, const char *directory);

#endif
