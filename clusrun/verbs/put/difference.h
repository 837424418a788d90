/*
 * What `put --diff` prints for one entry: a line with its path and what would change, and for text
 * a unified diff. Only that first line begins with a slash or a dot.
 */
#ifndef VERBS_PUT_DIFFERENCE_H
#define VERBS_PUT_DIFFERENCE_H

#include "clusrun/verbs/put/put.h"

enum {
    DIFFERENCE_LARGEST_TEXT = 1 << 20
};

enum old_kind {
    OLD_NOTHING,
    OLD_EQUAL, /* but perhaps for its mode or owner */
    OLD_FILE,
    OLD_UNREADABLE,
    OLD_LINK
};

/* It borrows only from the plan and the targets, so another thread may write it. */
struct difference {
    const struct tree_entry *entry;
    const struct node *node;
    struct buffer path;   /* made visible */
    struct buffer rights; /* each change of mode, owner or line ends, after a comma */
    bool shows_content;

    enum old_kind old_kind;
    struct buffer old; /* the start of the node's file, or where its link points */

    struct buffer output;
    struct error err; /* has a text if difference_write has failed */
};

/* After the survey. NULL if the entry would not change. The caller fills in what is old. */
struct difference *difference_new(const struct put *put, size_t index);

/* These two take a difference, and fit struct errand_type. The first blocks, and sets the last two.
 */
void difference_write(void *self);
void difference_free(void *self); /* accepts NULL */

#endif
