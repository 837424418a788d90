/* A file for each stream of each node, as under the --outdir and --errdir of clush and pssh. */
#ifndef COMPAT_NODE_FILES_H
#define COMPAT_NODE_FILES_H

#include "clusrun/model/sink.h"

/* One node's. It starts zeroed. */
struct node_files {
    char *paths[STREAM_COUNT];
    int descriptors[STREAM_COUNT]; /* 0 while it is not open */
};

/* Below, `directories` has one for each stream, or NULL for a stream that is not kept. */

bool node_files_make_directories(const char *const *directories, struct error *err);

/*
 * Empties the files of an earlier run, unless it has done so already. Without `creates`, a missing
 * file is made only when there is output for it.
 */
bool node_files_begin(struct node_files *files, const char *const *directories, const char *name,
                      bool creates, struct error *err);

bool node_files_write(struct node_files *files, enum stream stream, const char *data, size_t size,
                      struct error *err);
bool node_files_close(struct node_files *files, struct error *err);

#endif
