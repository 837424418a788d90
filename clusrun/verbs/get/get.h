/*
 * What `get` asks of a node, as one piece for action/dialogue.h.
 *
 * The node first prints records, each ended by a NUL, and then an empty one:
 *   k KIBIBYTES           about how much the sources hold; not with --newer
 *   n NAME                for each source: the name, or path, at the top of its archive
 *   a                     with --checksum: its tar cannot skip, so all will be sent
 *   s CHECKSUM  NAME      with --checksum, for each regular file
 *   f MODE SECONDS NAME   with --checksum, for each that could be skipped
 * With --checksum it reads the names to skip, a line each, to the end of its input. Then it prints
 * one tar archive for each source, or with --newer any number of them.
 */
#ifndef VERBS_GET_GET_H
#define VERBS_GET_GET_H

#include "clusrun/action/action.h"
#include "clusrun/model/meter.h"
#include "common/strlist.h"

/* At the end of DIR, it asks for DIR/NAME.NODE in place of DIR/NODE/NAME. */
#define GET_APPENDING_NODE "/{name}.{node}"

enum {
    GET_STATUS_INCOMPLETE = 3 /* some files are left out, and those that were sent are sound */
};

/* What all nodes share. */
struct get_plan {
    struct strlist sources;
    char *directory;
    struct strlist node_folders; /* by rank */
    bool appends_node;           /* those are then the endings of names, and no folders */
    bool checksum;
    bool parents;
    int64_t newer_than;  /* a clock_wall_ms, or 0 for all files */
    struct meter *meter; /* or NULL */
};

extern const struct action_type get_action; /* its plan is a `struct get_plan`, from the heap */

/* The result's output_error if this errno is a fault of the disk here, else NULL. */
const char *get_output_error(int code);

#endif
