/*
 * Where a tree's entries go on one node. Each directory that is there already, and gets something
 * new, has a hidden stage inside it. New entries arrive in that stage, so on the right file system,
 * and a new directory arrives with all that is in it. A rename then gives each its name.
 */
#ifndef COPY_LAYOUT_H
#define COPY_LAYOUT_H

#include "clusrun/copy/tree.h"
#include "common/buffer.h"

struct layout {
    const struct tree *tree;
    const char *stage;
    const char *new_name;   /* of the only source, or NULL */
    unsigned char *present; /* a bit an entry: a directory that exists, or a file that is equal */
};

struct layout layout_new(const struct tree *tree, const char *stage);
void layout_clear(struct layout *layout);

void layout_set_present(struct layout *layout, size_t index);
bool layout_is_present(const struct layout *layout, size_t index); /* true for NO_PARENT */

/* These append a path that starts at the target directory, with a dot. */
void layout_add_final(const struct layout *layout, size_t index, struct buffer *out);
void layout_add_staged(const struct layout *layout, size_t index, struct buffer *out);
void layout_add_stage(const struct layout *layout, size_t directory, struct buffer *out);

const char *layout_name(const struct layout *layout, size_t index);

/* The file whose arrival shows that all the others have. False if nothing needs sending. */
bool layout_add_seal(const struct layout *layout, struct buffer *out);

#endif
