/*
 * DIR/NODE, where the files of a `get` arrive: first in a hidden stage, then under their names.
 * Names come from the node, so none may lead outside, and no symbolic link is ever followed.
 * Everything blocks. One thread at a time uses it.
 */
#ifndef VERBS_GET_LANDING_H
#define VERBS_GET_LANDING_H

#include "common/error.h"

struct landing;

enum landing_side {
    LANDING_STAGED,
    LANDING_KEPT
};

/* With `appends_node`, there is no DIR/NODE: what would be DIR/NODE/NAME is DIR/NAME.NODE. */
struct landing *landing_open(const char *directory, const char *node, bool appends_node,
                             const char *stage, struct error *err);

/* Removes the stage, and DIR/NODE if that is new and got nothing. Accepts NULL. */
void landing_close(struct landing *landing);

/* These add to the stage, and make missing parents. Only a directory may be added twice. */
bool landing_add_directory(struct landing *landing, const char *name, struct error *err);
int landing_add_file(struct landing *landing, const char *name, struct error *err); /* or -1 */
bool landing_add_symlink(struct landing *landing, const char *name, const char *target,
                         struct error *err);
bool landing_add_hard_link(struct landing *landing, const char *name, const char *original,
                           struct error *err);

/* Opens a regular file or a directory for reading. -1 if there is none, and for DIR/NODE itself. */
int landing_find(struct landing *landing, enum landing_side side, const char *name,
                 bool is_directory);

/* Gives what is staged its name, in place of what had it. A directory is never replaced. */
bool landing_commit(struct landing *landing, struct error *err);

#endif
