/*
 * Where a tree's entries go on one node. Each directory that is there already, and gets something
 * new, has a hidden stage inside it. New entries arrive in that stage, so on the right file system,
 * and a new directory arrives with all that is in it. A rename then gives each its name.
 * A directory that takes no new names has its stage in a temporary directory instead.
 */
#ifndef VERBS_PUT_LAYOUT_H
#define VERBS_PUT_LAYOUT_H

#include "clusrun/verbs/put/settings.h"
#include "clusrun/verbs/put/tree.h"
#include "common/buffer.h"
#include "hostlists/node.h"

enum {
    LAYOUT_PIECE_SIZE = 64 * 1024 /* of paths in a piece: far below any limit on arguments */
};

enum layout_flag {
    LAYOUT_PRESENT = 1, /* a directory that exists, or a file or link that is equal */
    LAYOUT_HEIR = 2,    /* a file that takes over the owner and attributes of one that exists */
    LAYOUT_STAGE = 4,   /* a directory that needs a stage */
    LAYOUT_CLOSED = 8   /* a directory in which no stage can be made */
};

struct layout {
    const struct tree *tree;
    const struct put_settings *settings;
    const struct node *node;
    bool spares_target; /* the first entry stands for the target, which keeps its mode and time */
    char *stage;
    char *new_name;       /* that the only source gets on the node, or NULL */
    char *scratch;        /* the node's temporary directory, if any directory is closed */
    char *target;         /* with `scratch`: the target directory's absolute path */
    unsigned char *flags; /* by entry, and last for NO_PARENT, the target directory */
    size_t equal_files;   /* the files that are present, and their size */
    uint64_t equal_bytes;
};

/* All but `stage` must last. */
struct layout layout_new(const struct tree *tree, const struct put_settings *settings,
                         const struct node *node, const char *stage);
struct layout layout_copy(const struct layout *layout);
void layout_clear(struct layout *layout);

void layout_set(struct layout *layout, size_t index, enum layout_flag flag);
void layout_unset(struct layout *layout, size_t index, enum layout_flag flag);
bool layout_has(const struct layout *layout, size_t index, enum layout_flag flag);
bool layout_is_present(const struct layout *layout, size_t index); /* true for NO_PARENT */
bool layout_is_spared(const struct layout *layout, size_t index);  /* likewise */

/* These append a path that starts at the target directory, with a dot, or at `scratch`. */
void layout_add_final(const struct layout *layout, size_t index, struct buffer *out);
void layout_add_staged(const struct layout *layout, size_t index, struct buffer *out);
void layout_add_stage(const struct layout *layout, size_t directory, struct buffer *out);

const char *layout_name(const struct layout *layout, size_t index);

/* Appends the path of the seal, which is the archive's last file. False if nothing is sent. */
bool layout_add_seal(const struct layout *layout, struct buffer *out);

/* Appends a space, and an entry's final path as one word. */
void layout_add_word(struct buffer *out, const struct layout *layout, size_t index);

/* Appends a line of `command` and `words`, unless there are none, and frees them. */
void layout_add_command(struct buffer *out, const char *command, struct buffer *words);

#endif
