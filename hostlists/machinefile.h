/* Host files for MPI launchers and PBS. The caller checks `out` for write errors. */
#ifndef HOSTLISTS_MACHINEFILE_H
#define HOSTLISTS_MACHINEFILE_H

#include "hostlists/node.h"

#include <stdint.h>
#include <stdio.h>

struct machinefile {
    const char *format;  /* openmpi, mpich, msmpi or pbs */
    uint64_t slots;      /* exactly so many, filling the nodes in order; 0 means all there are */
    bool uses_addresses; /* in place of names */
};

bool machinefile_is_format(const char *name);

/* A node's slots are its `slots`, else its `cores`, else 1. On failure nothing is written. */
bool machinefile_write(FILE *out, const struct machinefile *file, const struct node *nodes,
                       size_t count, struct error *err);

#endif
